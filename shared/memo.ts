/**
 * Keeps a pure function's last result for each first argument, for as long as that lives. The result is used again while
 * the other arguments are the same values, or lists of the same values. Nothing that Sluice reads is changed in place,
 * so a warm instance gives the answers of a cold one.
 */
export function memoised<Key extends object, Rest extends unknown[], Value>(
  compute: (key: Key, ...rest: Rest) => Value,
): (key: Key, ...rest: Rest) => Value {
  const results = new WeakMap<Key, { rest: Rest; value: Value }>();
  return (key, ...rest) => {
    const known = results.get(key);
    if (known && areSame(known.rest, rest)) return known.value;
    const value = compute(key, ...rest);
    results.set(key, { rest, value });
    return value;
  };
}

function areSame(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (!Array.isArray(left) || !Array.isArray(right)) return false;
  return left.length === right.length && left.every((item, index) => areSame(item, right[index]));
}
