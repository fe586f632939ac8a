name: Gateway policy

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      # This checks out the merge commit, whose first parent is the base branch.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install Sluice
        env:
          SLUICE_GIT_URL: ${{ vars.SLUICE_GIT_URL }}
        run: |
          npm install --prefix "$RUNNER_TEMP/sluice" "git+$SLUICE_GIT_URL"
          echo "$RUNNER_TEMP/sluice/node_modules/.bin" >> "$GITHUB_PATH"
      - name: Compare with the base branch
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          sluice plan -f . --against "$RUNNER_TEMP/base" --strict -o markdown > "$RUNNER_TEMP/change.md"
      - name: Test the requests
        if: ${{ !cancelled() }}
        run: sluice test tests/ -f .
      - name: Comment on the pull request
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          IS_FORK: ${{ github.event.pull_request.head.repo.fork }}
        # A pull request from a fork gets a token that cannot comment, so there the summary must do.
        run: |
          cat "$RUNNER_TEMP/change.md" >> "$GITHUB_STEP_SUMMARY"
          if [ "$IS_FORK" != true ]; then
            gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/change.md" --edit-last --create-if-none
          fi
