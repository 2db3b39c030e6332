// Which agent this page may call, and the dialog that asks for one.
import { isLoopback, type Pairing, parsePairing } from "../../../web/agent.ts";
import { byId } from "../dom.ts";
import { recall, remember } from "../storage.ts";

let current = recall("pairing");

export function currentPairing(): Pairing | undefined {
  return current;
}

function pair(pairing: Pairing | undefined): Pairing | undefined {
  if (pairing) {
    current = pairing;
    remember("pairing", pairing);
  }
  return pairing;
}

/** Takes the token out of the address that the agent printed, so that it is not copied or bookmarked with it. */
export function pairFromAddress(): void {
  if (location.hash.startsWith("#token=")) {
    pair(parsePairing(location.href));
    history.replaceState(null, "", location.pathname);
  }
}

/** Resolves to nothing when the user cancels. */
export function askForPairing(reason: string): Promise<Pairing | undefined> {
  const dialog = byId("pair-dialog", "dialog");
  const address = byId("pair-address", "input");
  const hosted = location.protocol !== "file:" && !isLoopback(new URL(location.href));
  byId("pair-reason", "p").textContent =
    location.protocol === "file:"
      ? "No agent accepts a saved page. Share a link, and open that where the agent runs."
      : reason;
  byId("pair-command", "pre").textContent = `tkrun serve${hosted ? ` --allow-origin ${location.origin}` : ""}`;
  byId("pair-cancel", "button").onclick = () => dialog.close();
  address.oninput = () => {
    address.setCustomValidity(parsePairing(address.value) ? "" : "Paste the whole address, with its #token= part.");
  };
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve(dialog.returnValue === "connect" ? pair(parsePairing(address.value)) : undefined);
      address.value = "";
    };
  });
}
