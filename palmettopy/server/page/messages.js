// The library's messages name options as command-line flags and Python keywords. This renames them to the form's labels.

import { createButton } from "./dom.js";
import { findOptionField, getFieldLabel } from "./form.js";

// Matches a recommended setting, such as "add --top 10 (topn=10)".
const RECOMMENDATION = /\b(add|with) --[\w-]+(?: \S+)? \((\w+)='?([^')]*)'?\)/;
const PYTHON_KEYWORD = / \((\w+)(?:=[^)]*| in Python)\)/g;
const OPTION_NAME = /--([a-z-]+)|`(\w+)`/g;

const quoteLabel = (field) => `“${getFieldLabel(field)}”`;

function replaceOptionName(match, flag, keyword) {
  const field = findOptionField(keyword ?? (flag === "top" ? "topn" : flag.replaceAll("-", "_")));
  return field ? quoteLabel(field) : match;
}

// Returns the text of `message` and, if it recommends a setting, a button that calls `setOption(name, value, message)`.
export function translateMessage(message, setOption) {
  const [recommendation, verb, name, value] = message.match(RECOMMENDATION) ?? [];
  const field = findOptionField(name);
  const isCheckbox = field?.type === "checkbox";
  let text = message;
  if (field) {
    const verbs = isCheckbox ? { add: "tick", with: "by ticking" } : { add: "set", with: "by setting" };
    text = text.replace(recommendation, () => `${verbs[verb]} ${quoteLabel(field)}${isCheckbox ? "" : ` to ${value}`}`);
  }
  text = text.replace(PYTHON_KEYWORD, (match, keyword) => (findOptionField(keyword) ? "" : match));
  const button = field && createButton("Do that", () => setOption(name, isCheckbox || value, message));
  return [text.replace(OPTION_NAME, replaceOptionName), button && [" ", button]];
}
