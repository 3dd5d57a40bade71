const { configs } = require("@eslint/js");

const BROWSER_GLOBALS = [
  "addEventListener", "clearInterval", "clearTimeout", "crypto", "CSS", "document", "location",
  "sessionStorage", "setInterval", "setTimeout", "TextDecoder", "URLSearchParams",
];

module.exports = [
  configs.recommended,
  {
    languageOptions: {
      sourceType: "commonjs",
      globals: { console: "readonly", fetch: "readonly", process: "readonly", URL: "readonly" },
    },
    rules: { "no-unused-vars": ["error", { ignoreRestSiblings: true }] },
  },
  {
    files: ["app/page/**/*.js"],
    languageOptions: {
      sourceType: "module",
      globals: Object.fromEntries(BROWSER_GLOBALS.map((name) => [name, "readonly"])),
    },
  },
  {
    files: ["tests/drivers/mongosh/*.js"],
    languageOptions: {
      globals: {
        db: "readonly",
        EJSON: "readonly",
        emit: "readonly",
        print: "readonly",
        sh: "readonly",
      },
    },
  },
];
