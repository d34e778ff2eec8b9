// The server's error codes in the page's words. With any other code, the server's own sentence is shown.

const ASK_THE_OWNER = "Tell whoever runs the server: its log has the details.";
const WORDS = {
  unreachable: "The server cannot be reached. Try again when it is back.",
  other_gallery: "The server now holds another gallery, so this was not sent again.",
  not_found: "That is no longer there: it has just been changed elsewhere.",
  empty_gallery: "It knows nothing yet. Teach it a first picture.",
  gallery: `The gallery cannot be used just now. ${ASK_THE_OWNER}`,
  connection_lost: "The database cannot be reached. Try again in a moment.",
  read_only: "This gallery is read-only, so nothing can be taught or changed.",
  disk_full: `The server's disk is full, so this was not done. ${ASK_THE_OWNER}`,
  model: `The model cannot be downloaded or run. ${ASK_THE_OWNER}`,
  no_patches: "This gallery's model sees only whole pictures, so it cannot do this.",
  missing_extra: "This server cannot read that kind of file. Save it as JPEG or PNG.",
  too_large: "It is too large for this server. Send smaller pictures, or fewer.",
  no_inspector: "This server has no place to keep good parts. Ask whoever runs it to give it one.",
  demo_ended: "This demo has ended. Reload the page to start it again.",
  several_faces: "It shows several faces. Put a box round one, or open it in Find to name them all.",
  cannot_undo: "That has been undone already, or has left the history.",
  host: "The server does not answer to this address. Ask whoever runs it for the right one.",
  origin: "The server takes changes only from its own page. Open its address directly.",
  internal: `Something went wrong on the server. ${ASK_THE_OWNER}`,
};
const OUTAGES = ["unreachable", "gallery", "connection_lost"]; // these are waited out
const LASTING = ["input", "picture", "no_face", "several_faces", "missing_extra", "too_large", "conflict", "no_patches"]; // these are not worth a second try

export class Failure extends Error {
  /** `answer` is the body of the server's refusal. */
  constructor(answer) {
    super(WORDS[answer.code] ?? answer.error);
    Object.assign(this, { code: answer.code, answer, isOutage: OUTAGES.includes(answer.code), isLasting: LASTING.includes(answer.code) });
  }

  /** A proxy's own error page is not JSON, and a lost connection has no response at all. */
  static async of(response) {
    const code = !response || response.status > 500 ? "unreachable" : response.status === 413 ? "too_large" : "internal";
    const answer = await response?.json().catch(() => null);
    return new Failure(answer?.code ? answer : { code });
  }
}
