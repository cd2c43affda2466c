// Exports the results as a CSV file or as a link.

import { fetchText } from "./api.js";
import { ensureScored, withErrorDisplay } from "./controller.js";
import { createElement, getElement, setChildren } from "./dom.js";
import { formatInteger } from "./formatting.js";
import { buildGroupRequest } from "./groups.js";
import { createLink } from "./links.js";
import { result } from "./scoring.js";

const DOUBLE_CLICK_MS = 500;
const OBJECT_URL_LIFETIME_MS = 60_000;
// Some mail and chat programs truncate longer links.
const SAFE_LINK_LENGTH = 8000;

// Returns a click handler that downloads one file, and ignores further clicks until shortly after it has finished.
export function createDownloadHandler(fileName, fetchCsv) {
  let isBusy = false;
  return async () => {
    if (isBusy) return;
    isBusy = true;
    await withErrorDisplay(downloadCsv)(fileName, fetchCsv);
    setTimeout(() => (isBusy = false), DOUBLE_CLICK_MS);
  };
}

export function fetchScoresCsv(format) {
  const { models, ...options } = result.request;
  const { name, ...firstSource } = models[0];
  return models.length > 1
    ? fetchText(`api/compare?format=${format}`, result.request)
    : fetchText("api/score?format=csv", { ...firstSource, ...options });
}

export const fetchGroupsCsv = () => fetchText("api/groups?format=csv", buildGroupRequest());

async function downloadCsv(fileName, fetchCsv) {
  if (!(await ensureScored())) return;
  const csv = await fetchCsv();
  // Without a byte order mark, Excel decodes the file in a legacy encoding.
  const href = URL.createObjectURL(new Blob(["\ufeff", csv], { type: "text/csv" }));
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

export async function copyLink() {
  if (!(await ensureScored())) return;
  const status = getElement("link-status");
  const link = await createLink();
  if (!link) {
    setChildren(
      status,
      "These topics are too many for a link. Send the topic files instead; the CSV names every setting.",
    );
    return;
  }
  // The clipboard API needs localhost or HTTPS, so the link is displayed too.
  const isCopied = await navigator.clipboard?.writeText(link).then(
    () => true,
    () => false,
  );
  const field = createElement("input", { value: link, readOnly: true, ariaLabel: "Link" });
  const isLoopback = /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);
  const audience = isLoopback ? "runs palmetto serve at this address on their own computer" : "can reach this server";
  setChildren(
    status,
    `${isCopied ? "Copied. The" : "This"} link opens these topics and settings for anyone who ${audience}.`,
    link.length > SAFE_LINK_LENGTH &&
      ` It has ${formatInteger(link.length)} characters; if a mail or chat program truncates it, send it in a file.`,
    field,
  );
  field.select();
}
