const TOKEN_KEY = "wasmstreams.token";

/** Keeps numbers as they were written, where a double would change them. */
function keepDigits(_, value, context) {
  return typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;
}

/** Resolves to the JSON answer, or throws an Error with the HTTP `status`. */
async function request(path, { reviver, ...options } = {}) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  let response, text;
  try {
    response = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
    text = await response.text();
  } catch {
    throw new Error("the instance does not answer");
  }
  const isJSON = response.headers.get("Content-Type") === "application/json";
  if (response.ok && isJSON) return JSON.parse(text, reviver);
  const message = isJSON ? JSON.parse(text).error : `the answer was ${response.status} ${response.statusText}`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** Resolves to whether a token was entered. */
async function askForToken(reason) {
  show("token-reason", reason);
  byId("token").value = "";
  const entered = (await ask("token-dialog")) === "save";
  // No header can carry other characters.
  if (entered) sessionStorage.setItem(TOKEN_KEY, byId("token").value.replace(/[^ -~]/g, "").trim());
  return entered;
}

/** Is request, but asks for the token and tries again while that is what is lacking. */
async function requestWithToken(path, options) {
  for (;;) {
    try {
      return await request(path, options);
    } catch (error) {
      const lacksToken = error.status === 401 || (error.status === 403 && error.message.includes("api.token"));
      if (!lacksToken || !(await askForToken(`Refused: ${error.message}.`))) throw error;
    }
  }
}
