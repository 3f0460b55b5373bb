// What Dash has no component for: uploads that stream, buttons in tables, and a server that is gone.
(() => {
  const UNREACHABLE =
    "The server does not answer. Start it again with: phenotree variants dashboard";
  const FAILED = "The server failed on this. Its terminal says why.";
  const set = (id, props) => window.dash_clientside.set_props(id, props);

  function say(id, text, className = "error") {
    const props = { children: text, className, role: className === "error" ? "alert" : "status" };
    set(id, { children: { namespace: "dash_html_components", type: "P", props } });
  }

  // Dash keeps the previous output when a request fails, which would pass for the new answer.
  const send = window.fetch.bind(window);
  window.fetch = async (address, options) => {
    if (!String(address).includes("_dash-update-component")) return send(address, options);
    const { output } = JSON.parse(options.body);
    const fail = (text) => {
      const id = ["answer", "rows"].find((name) => output.includes(`${name}.children`));
      say(id ?? "upload-state", text);
      if (id === "answer") {
        set("answer", { hidden: false });
        set("asking", { hidden: true });
      } else if (!id) {
        set("working", { hidden: true });
      }
    };
    try {
      const response = await send(address, options);
      if (!response.ok) fail(FAILED);
      return response;
    } catch (error) {
      fail(UNREACHABLE);
      throw error;
    }
  };

  async function upload(files) {
    const { most, refusal } = document.getElementById("drop").dataset;
    if (!files.length) return;
    if (files.reduce((sum, file) => sum + file.size, 0) > Number(most)) {
      return say("upload-state", `${files.map((file) => file.name).join(", ")}: ${refusal}`);
    }
    const body = new FormData();
    for (const file of files) body.append("files", file);
    say("upload-state", "Uploading…", "busy");
    try {
      const headers = { "X-Phenotree": "upload" };
      const { token, error } = await (await send("upload", { method: "POST", body, headers })).json();
      if (error) return say("upload-state", error);
      set("upload-state", { children: null });
      set("uploaded", { data: token });
    } catch {
      say("upload-state", UNREACHABLE);
    }
  }

  window.addFileInput = () => {
    const drop = document.getElementById("drop");
    if (!drop) return requestAnimationFrame(window.addFileInput);
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    input.addEventListener("change", () => {
      upload([...input.files]);
      input.value = ""; // So that the same file can be chosen again.
    });
    drop.append(input);
    drop.addEventListener("dragover", (event) => event.preventDefault());
    drop.addEventListener("drop", (event) => {
      event.preventDefault();
      upload([...event.dataTransfer.files]);
    });
  };

  document.addEventListener("click", ({ target }) => {
    const { ask, sort, descending } = target.dataset;
    if (sort) set("order", { data: { by: sort, descending: Boolean(descending) } });
    if (ask) {
      set("variant", { value: ask });
      set("asked", { data: { text: ask, at: Date.now() } });
      window.scrollTo({ top: 0 });
    }
  });
})();
