import { fetchInfo, hasKey, rememberKey } from "./api.js";
import { byId, tell } from "./dom.js";
import { acceptFiles } from "./files.js";
import { offerRecording } from "./recording.js";
import { watchCamera } from "./watching.js";

const chosenTask = () => document.querySelector("#tasks :checked").value;

function begin(info) {
  byId("key-form").hidden = true;
  document.querySelector("main").hidden = false;
  document.querySelector(`#tasks [value=${info.default_task}]`).checked = true;
  watchCamera(chosenTask);
  acceptFiles(info, chosenTask);
  offerRecording();
}

function explain(refusal) {
  if (refusal.status !== 401) return tell(byId("server-problem"), refusal.message);
  byId("key-form").hidden = false;
  byId("key").select();
  tell(byId("key-problem"), hasKey() ? "That is not this server's key." : "");
}

function connect() {
  tell(byId("server-problem"), "");
  return fetchInfo().then(begin, explain);
}

byId("key-form").onsubmit = async (event) => {
  event.preventDefault();
  rememberKey(byId("key").value.trim());
  await connect();
  byId("camera-switch").focus();
};
connect();
