import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../rigs/browser.ts";

/** A folder that gets a picture of each view that a test looks at. */
const SCREENSHOTS = process.env.SLUICE_TEST_SCREENSHOTS;

/** Gives a suite one browser. The function that it returns opens a page, whose errors and requests elsewhere fail the test. */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async (url, options = {}) => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, timezoneId: "UTC", ...options });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    const text = async () => (await page.innerText("main")).replace(/\s+/g, " ");
    /** Waits until the view shows this. */
    async function sees(pattern, picture = undefined) {
      await expect.poll(text, { timeout: 60_000 }).toMatch(pattern);
      if (!SCREENSHOTS || !picture) return;
      mkdirSync(SCREENSHOTS, { recursive: true });
      await page.screenshot({ path: join(SCREENSHOTS, `${picture}.png`), fullPage: true });
    }
    const visit = (label) => page.getByRole("navigation", { name: "views" }).getByRole("link", { name: label }).click();
    return { page, text, sees, visit };
  };
}
