// The actions that add, remove, rename and edit models.

import { fetchJson, server } from "./api.js";
import { formatCount } from "./formatting.js";
import { createModel, getCurrentModel, getModelName, hasText, state } from "./state.js";
import { commitKeystroke, commitStep } from "./undo.js";

const EXAMPLE_TEXT = `river lake water stream valley flood shore island bridge boat
game team player season coach goal match league score win
cake apple banana cherry choclate sugar cream bake oven engine
music album bridge song court band engine guitar county sugar
rivers coach chocolate bridge league oven valley player sugar qwertzuiop`;

// "Top words" was chosen for the previous text, and would silently truncate the next one.
const RESET_TOPN = [["options", "topn"], undefined];

const getModelIds = () => Object.keys(state.models);

// Commits one step that removes all models except `keptIds`, and appends `newModels` under unique names.
function replaceModels(label, keptIds, newModels, ...otherAssignments) {
  const names = new Set(keptIds.map(getModelName));
  const firstNewId = Math.max(...getModelIds()) + 1;
  const additions = newModels.map((model, index) => {
    let name = model.name;
    for (let copyNumber = 2; names.has(name); copyNumber++) name = `${model.name} (${copyNumber})`;
    names.add(name);
    return [["models", String(firstNewId + index)], createModel({ ...model, name })];
  });
  const removals = getModelIds()
    .filter((id) => !keptIds.includes(id))
    .map((id) => [["models", id], undefined]);
  commitStep(label, [...removals, ...additions, ...otherAssignments]);
}

export const loadExample = () =>
  replaceModels("example", [], [{ name: "Example", sourceName: "Example", text: EXAMPLE_TEXT }], RESET_TOPN);

export const addModel = () =>
  replaceModels("adding a model", getModelIds(), [{ name: `Model ${getModelIds().length + 1}` }]);

export const removeModel = () =>
  commitStep(`removing ${getModelName(state.current)}`, [[["models", state.current], undefined]]);

export const renameModel = (name) => commitKeystroke("rename", ["models", state.current, "name"], name);

// Once all the text of a file has been overwritten, the file's name and reading options no longer apply.
export function setModelText(text, isOverwritten) {
  const model = getCurrentModel();
  if (!model.sourceName || (!isOverwritten && text.trim())) {
    model.text = text;
    return;
  }
  const hasCustomName = !model.name.startsWith(model.sourceName);
  const otherNames = getModelIds().map(getModelName);
  let number = getModelIds().indexOf(state.current) + 1;
  while (otherNames.includes(`Model ${number}`)) number++;
  const replacement = createModel({ name: hasCustomName ? model.name : `Model ${number}`, text });
  const resets = getModelIds().length === 1 ? [RESET_TOPN] : [];
  commitStep(`overwriting ${model.sourceName}`, [[["models", state.current], replacement], ...resets]);
}

// Adds a model for each file, or changes nothing if one is unreadable. The files join earlier files and any comparison
// in progress, but replace a single typed model or the example.
export async function openFiles(files) {
  const texts = await Promise.all(files.map(readFile));
  const isComparison = getModelIds().length > 1;
  const keptIds = getModelIds().filter((id) => {
    const model = state.models[id];
    return hasText(model) && (isComparison || !["", "Example"].includes(model.sourceName));
  });
  // Options that were set while the text was empty are meant for these files.
  const isPrepared = !hasText(getCurrentModel());
  const template = isPrepared ? getCurrentModel() : {};
  const newModels = files.map(({ name }, index) => ({ ...template, name, sourceName: name, text: texts[index] }));
  const label = `opening ${files.length === 1 ? files[0].name : formatCount(files.length, "file")}`;
  replaceModels(label, keptIds, newModels, ...(isPrepared ? [] : [RESET_TOPN]));
}

async function readFile(file) {
  if (file.type.startsWith("image/"))
    throw new Error(`${file.name} is an image. Open the topics as a text file or a spreadsheet, or paste them.`);
  const maxBytes = server.limits.body_bytes;
  if (file.size > maxBytes) {
    throw new Error(
      `${file.name} is larger than ${maxBytes / 1e6} MB, which is this page's limit. ` +
        "Keep only each topic's top words in the file, or score it with palmetto score.",
    );
  }
  const { text } = await fetchJson("api/text", file).catch((error) => {
    throw new Error(`${file.name}: ${error.message}`);
  });
  if (!text.trim()) throw new Error(`${file.name} is empty.`);
  return text;
}
