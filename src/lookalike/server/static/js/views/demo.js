// Trying a job on drawn pictures. The address names the job, and the server keeps the demo apart from the gallery.

import * as api from "../core/api.js";
import { byId } from "../core/dom.js";
import { showDownload } from "../parts/model.js";
import { given } from "../parts/picker.js";
import { bytesOf } from "../parts/pictures.js";

export const demoJob = new URLSearchParams(location.search).get("demo");

/** From here on, every request goes to the demo. Resolves to the pictures to try it on. */
export async function enterDemo() {
  byId("demo-notice").hidden = false;
  api.connection.headers["Lookalike-Demo"] = "starting"; // so that nothing reaches the gallery if this fails
  const downloads = async () => showDownload((await api.get("state", null, { headers: { "Lookalike-Demo": "" } })).downloads);
  const polling = setInterval(downloads, 1000);
  const { id, pictures } = await api.post("demos", { job: demoJob }).finally(() => clearInterval(polling));
  api.connection.headers["Lookalike-Demo"] = id;
  return pictures.map(({ name, url }) => given(new File([bytesOf(url.split(",")[1])], name)));
}
