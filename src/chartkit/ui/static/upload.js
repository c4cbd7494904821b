// Gather dropped or picked files, and send them to the server without reading them into memory.

import { call } from "./api.js";
import { sum } from "./dom.js";

const AT_ONCE = 4;

export const pickedFiles = (input) =>
  [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));

/** Must be called during the drop event, after which the browser empties `transfer`. */
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesBelow(entry) : [{ name: file.name, file }];
  });
  return (await Promise.all(found)).flat();
}

async function filesBelow(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder is listed about a hundred entries at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    found.push(await Promise.all(batch.map(filesBelow)));
  }
  return found.flat(2);
}

/** `onProgress` is told the bytes sent and the bytes in all. `signal` cancels. */
export async function upload(files, onProgress, signal) {
  if (!files.length) throw new Error("there are no files in that; if it is inside a ZIP, drop the ZIP itself");
  const total = sum(files, ({ file }) => file.size);
  const drop = await call("POST", "/drops", { files: files.map(({ name, file }) => [name, file.size]) }, signal);
  const queue = files.entries();
  let sent = 0;
  const sender = async () => {
    for (const [number, { name, file }] of queue) {
      signal.throwIfAborted();
      await send(`/api/drops/${drop}/${number}`, name, file, signal, (bytes) => onProgress((sent += bytes), total));
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sender));
  await call("POST", `/drops/${drop}`);
}

// Unlike fetch, XMLHttpRequest reports how much of a file has gone.
function send(url, name, file, signal, onSent) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    let reported = 0;
    request.open("PUT", url);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => {
      onSent(loaded - reported);
      reported = loaded;
    };
    request.onloadend = () => {
      signal.removeEventListener("abort", abort);
      const unread = `${name} could not be read; if it is inside a ZIP, drop the ZIP itself`;
      if (request.status === 200) resolve();
      else reject(new Error(request.response?.error ?? unread));
    };
    signal.addEventListener("abort", abort);
    request.send(file);
  });
}
