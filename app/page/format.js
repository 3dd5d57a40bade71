const TONES = 8;
const UNITS_OF_TIME = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

/** The class that gives the thing at this position its colour. One that was not found is grey. */
export const tone = (index) => `tone-${(index + TONES) % TONES}`;

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function bytes(count) {
  const kibibytes = count / 1024;
  return kibibytes < 1024 ? `${kibibytes.toFixed(0)} KiB` : `${(kibibytes / 1024).toFixed(1)} MiB`;
}

/** As "1 h 5 min". */
export function duration(seconds) {
  const parts = [];
  let rest = seconds;
  for (const [unit, size] of UNITS_OF_TIME) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)} ${unit}`);
    rest %= size;
  }
  return parts.join(" ") || "0 s";
}

export function elapsed(microseconds) {
  return microseconds < 1e6
    ? `${(microseconds / 1e3).toFixed(1)} ms`
    : `${(microseconds / 1e6).toFixed(1)} s`;
}
