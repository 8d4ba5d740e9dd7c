const form = document.querySelector("form");
const widget = document.querySelector("facevet-liveness");
const say = (words) => (document.querySelector("#message").textContent = words);

async function ask(address, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, { ...(body && post), signal: AbortSignal.timeout(20_000) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

form.onsubmit = async (event) => {
  event.preventDefault();
  try {
    await ask("password", Object.fromEntries(new FormData(form)));
    say("");
    form.hidden = true;
    widget.hidden = false;
    widget.focus();
  } catch (error) {
    say(error.message);
  }
};

// The attribute session-url="liveness/start" would do, but this also shows the backend's refusal.
widget.createSession = () =>
  ask("liveness/start", {}).catch((error) => widget.showResult({ passed: false, message: error.message }));

// The event says only that the session is over. The backend decides.
widget.addEventListener("facevet-done", async () => {
  try {
    await ask("liveness/finish", {});
    const { name, matched } = await ask("account");
    widget.showResult({ passed: true, message: `You are signed in as ${name}.` });
    say(matched ? "" : "This app was started without --matcher, so it lets in any live face.");
  } catch (error) {
    widget.showResult({ passed: false, message: error.message });
  }
});
