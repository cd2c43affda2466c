// Runs the scoring request for the form. The previous result stays displayed until a new one arrives.

import { fetchJson } from "./api.js";
import { getElement, preserveFocus, setChildren } from "./dom.js";
import { buildRequest, getNonEmptyModelIds, validateForm } from "./form.js";
import { formatCount } from "./formatting.js";
import { state } from "./state.js";

// The displayed result, or null: { request, response, modelIds }. Its three lists of models are parallel.
export let result = null;
// The request in progress, or null: { request, modelIds, controller, promise }.
let pendingJob = null;
let isResultExpired = false;

// Makes `scoreForm` repeat an unchanged request, because the server may have been restarted on another index.
export function expireResult() {
  isResultExpired = true;
}

const matchesForm = (job) =>
  JSON.stringify([job?.request, job?.modelIds]) === JSON.stringify([buildRequest(), getNonEmptyModelIds()]);

// Returns the current model's index in `result`, or 0 if it has not been scored.
export const getDisplayedIndex = () => Math.max(0, result.modelIds.indexOf(state.current));
export const getDisplayedModel = () => result?.response.models[getDisplayedIndex()];

export function renderProgress() {
  preserveFocus(getElement("commands"), () => (getElement("cancel").hidden = !pendingJob));
  const section = getElement("results");
  section.hidden = !result;
  section.ariaBusy = String(Boolean(pendingJob));
  section.classList.toggle("stale", Boolean(result) && !matchesForm(result));
}

// Aborts the request in progress, if any, and displays `status`.
export function endJob(status = "") {
  pendingJob?.controller.abort();
  pendingJob = null;
  setChildren(getElement("status"), status);
  renderProgress();
}

// Resolves to true once `result` matches the form, or to false if the job was cancelled or superseded.
export async function scoreForm() {
  if (matchesForm(pendingJob)) return pendingJob.promise;
  if (pendingJob) endJob();
  if (!validateForm()) return false;
  if (matchesForm(result) && !isResultExpired) return true;
  isResultExpired = false;
  const modelIds = getNonEmptyModelIds();
  if (!modelIds.length) {
    result = null;
    endJob();
    return true;
  }
  const job = { request: buildRequest(), modelIds, controller: new AbortController() };
  job.promise = runJob(job);
  pendingJob = job;
  setChildren(getElement("status"), "Scoring…");
  renderProgress();
  return job.promise;
}

async function runJob({ request, modelIds, controller: { signal } }) {
  try {
    const response = await fetchJson("api/compare", { ...request, review: true }, signal);
    await pointerReleased;
    if (signal.aborted) return false;
    result = { request, response, modelIds };
    endJob(`Scored ${formatCount(response.models.flatMap(({ topics }) => topics).length, "topic")}.`);
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    endJob();
    throw error;
  }
}

// A click is lost if its target is replaced or moved between pointerdown and pointerup, so rendering awaits this.
export let pointerReleased;
let resolvePointerReleased = () => {};
addEventListener("pointerdown", ({ target, button }) => {
  resolvePointerReleased();
  if (button === 0 && target.closest("#results :is(table, button)"))
    pointerReleased = new Promise((resolve) => (resolvePointerReleased = resolve));
});
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"])
  addEventListener(type, () => setTimeout(resolvePointerReleased));
