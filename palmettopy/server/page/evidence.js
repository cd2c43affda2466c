// The parts of the panel that display a topic's diagnosis and its passages. Each has its own request.

import { fetchJson, server } from "./api.js";
import { createBold, createButton, createElement, createWord, getElement, setChildren } from "./dom.js";
import { formatCount, formatDecimal, formatInteger } from "./formatting.js";

const PASSAGE_COUNT = 3;

// The latest diagnosis, which covers all topics of a model: { model, measure, controller, promise }.
let diagnosisJob;

const createNote = (...children) => createElement("p", { className: "muted" }, children);
const createWordList = (words) => words.map((word, index) => [index > 0 && ", ", createWord(word)]);

// Displays `placeholder` in the element `id`, and then what `createContent` resolves to, unless `signal` has aborted.
async function renderWhenLoaded(id, placeholder, signal, createContent) {
  const container = setChildren(getElement(id), createNote(placeholder));
  container.ariaBusy = "true";
  const content = await createContent().catch((error) => createNote(error.message));
  if (signal.aborted) return;
  setChildren(container, content).ariaBusy = "false";
}

function fetchDiagnosis(model, options) {
  if (diagnosisJob?.model === model && diagnosisJob.measure === options.measure) return diagnosisJob.promise;
  diagnosisJob?.controller.abort();
  const controller = new AbortController();
  const topics = model.topics.map((topic) => topic.words);
  const promise = fetchJson("api/diagnose", { topics, ...options }, controller.signal);
  // A failed request is not cached.
  promise.catch(() => {
    if (diagnosisJob?.promise === promise) diagnosisJob = null;
  });
  diagnosisJob = { model, measure: options.measure, controller, promise };
  return promise;
}

// `openTopic` takes the index of another topic of `model`.
export function loadDiagnosis(model, topicIndex, options, signal, openTopic) {
  renderWhenLoaded("diagnosis", "Comparing with random topics…", signal, async () => {
    const response = await fetchDiagnosis(model, options);
    const diagnosis = response.topics[topicIndex];
    const entries = [
      ["Percentile", describePercentile(diagnosis, options.measure, response.random_topic_count)],
      diagnosis.themes.length > 0 && [
        "Two themes",
        createElement(
          "ol",
          {},
          diagnosis.themes.map((words) => createElement("li", {}, createWordList(words))),
        ),
      ],
      model.topics.length > 1 && [
        diagnosis.is_duplicate ? "Duplicate of" : "Nearest topic",
        describeNearestTopic(diagnosis, model, openTopic),
      ],
    ];
    const createEntry = ([term, definition]) => [createElement("dt", {}, term), createElement("dd", {}, definition)];
    return createElement("dl", {}, entries.filter(Boolean).map(createEntry));
  });
}

function describePercentile({ percentile, random_median: median }, measure, randomTopicCount) {
  if (percentile === null) return "None: there is no score, or too few other words have the same frequencies.";
  return [
    `Its ${measure} is higher than that of `,
    createBold(`${percentile}%`),
    ` of ${formatInteger(randomTopicCount)} random topics with equally frequent words. `,
    `Their median is ${formatDecimal(median)}.`,
  ];
}

// The topics were sent without their ids, so `nearest` is an index.
function describeNearestTopic({ nearest, shared_word_count: sharedWordCount }, model, openTopic) {
  if (nearest === null) return "No other topic shares a word with this one.";
  const { id, words } = model.topics[nearest];
  return [
    createButton(["Topic ", createWord(id)], () => openTopic(Number(nearest)), { className: "suggestion" }),
    ` shares ${formatCount(sharedWordCount, "word")}. `,
    createElement("span", { className: "muted" }, createWordList(words)),
  ];
}

export function loadPassages(request, signal) {
  renderWhenLoaded("passages", "Looking for passages…", signal, async () => {
    if (!server.has_text) return createNote("The index stores no text. To read passages, build it with --store-text.");
    if (!server.publishes_text) return createNote("This server does not publish the documents' text.");
    const { passages } = await fetchJson("api/passages", { ...request, top: PASSAGE_COUNT }, signal);
    return passages.map((passage) => createPassage(passage, new Set(request.words).size));
  });
}

function createPassage({ document: row, id, metadata, words, parts }, topicLength) {
  const fields = Object.entries(metadata).map(([name, value]) => [" · ", createWord(name), ": ", createWord(value)]);
  const source = [createBold(createWord(id ?? `Document ${row}`)), fields];
  const text = parts.map((part, index) => (index % 2 ? createElement("mark", {}, part) : part));
  return createElement(
    "figure",
    {},
    createElement("figcaption", { className: "muted" }, source, ` · ${words.length} of ${topicLength} words`),
    createElement("blockquote", { dir: "auto" }, text),
  );
}
