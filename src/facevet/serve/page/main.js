import { fetchInfo, hasKey, rememberKey } from "./api.js";
import { byId, element, tell } from "./dom.js";
import { acceptFiles } from "./files.js";
import { offerRecording } from "./recording.js";
import { capitalised } from "./verdicts.js";
import { watchCamera } from "./watching.js";

const chosenTask = () => document.querySelector("#tasks :checked").value;

function showTasks({ tasks, default_task }) {
  const each = tasks.map((task) => [task.name, capitalised(task.looks_for)]);
  for (const [value, words] of [["default", "Everything"], ...each, ["all", "Everything, strictly"]]) {
    const choice = element("input", { type: "radio", name: "task", value, checked: value === default_task });
    byId("tasks").append(element("label", {}, choice, words));
  }
  const models = tasks.map(({ title, model }) => `${model.name} (${title}, ${model.sha256.slice(0, 8)})`);
  byId("models").textContent = `Models: ${models.join(", ")}.`;
}

function begin(info) {
  byId("key-form").hidden = true;
  document.querySelector("main").hidden = false;
  showTasks(info);
  watchCamera(info, chosenTask);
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
