// Asking the server, and asking again while it does not answer.
"use strict";

const LONGEST_WAIT = 5000; // ms between two tries

// An error has a `status` only if the server has understood the request and refused it.
async function api(path, body, method = body ? "POST" : "GET") {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => null);
  const answer = response?.status < 500 && await response.json().catch(() => null);
  if (!answer) throw new Error("The server does not answer. Is “president serve” still running?");
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// A repeat does no harm: each move names its step, and the server takes a step only once.
async function persistently(path, body) {
  try {
    for (let wait = 300; ; wait = Math.min(2 * wait, LONGEST_WAIT)) {
      try {
        return await api(path, body);
      } catch (error) {
        if (error.status) throw error;
        $("trouble").textContent = `${error.message} Trying again`;
        await sleep(wait);
      }
    }
  } finally {
    $("trouble").textContent = "";
  }
}
