// A JupyterLab plugin for what a kernel cannot do: it orders saves, and follows a running cell across a reload.
// It uses only JupyterLab's public objects, and needs no build step. outputs.py is the kernel's half.
(() => {
  const OUTPUTS = ["stream", "display_data", "update_display_data", "execute_result", "error"];
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

  // JupyterLab starts an autosave even while an earlier one is under way, and then reports a conflict with itself.
  function saveInTurn(context) {
    const save = context.save.bind(context);
    let running = Promise.resolve();
    let waiting = null;
    const start = () => {
      waiting = null;
      return (running = save());
    };
    context.save = () => (waiting ??= running.then(start, start));
  }

  function refreshStartPage(app) {
    for (const { context } of app.shell.widgets("main")) {
      if (context?.isReady && context.path.split("/").pop() === "START.md" && !context.model.dirty) context.revert();
    }
  }

  // A reloaded page has forgotten which cell each request came from. The tab's session storage has not.
  function followCells(app, panel) {
    panel.sessionContext.kernelChanged.connect((_, { newValue: kernel }) => {
      kernel?.anyMessage.connect((_, { msg }) => {
        if (msg.header.msg_type === "execute_request") sessionStorage.setItem(msg.header.msg_id, msg.metadata.cellId);
      });
    });
    panel.sessionContext.iopubMessage.connect((session, { header, parent_header: request, content }) => {
      const [startedHere, mark] = [sessionStorage.getItem(request.msg_id), content.metadata?.agentlab];
      const cellId = startedHere ?? mark?.cell;
      const cell = cellId && panel.content.widgets.find((each) => each.model.id === cellId);
      if (!cell?.model.outputs) return;
      if (request.session !== session.session.kernel.clientId) {
        const wasDirty = panel.model.dirty;
        addToCell(cell.model, header.msg_type, content);
        if (!startedHere) panel.model.dirty = wasDirty; // only one tab should save this
      }
      if (mark?.waiting) reveal(app, panel, cell);
      if (startedHere && content.execution_state === "idle") {
        sessionStorage.removeItem(request.msg_id);
        if (/\bcheck\(/.test(cell.model.sharedModel.getSource())) {
          refreshStartPage(app);
          pause(200).then(() => panel.context.save());
        }
      }
    });
  }

  function addToCell(model, type, { transient, ...content }) {
    if (type === "execute_input") model.executionCount = content.execution_count;
    if (!OUTPUTS.includes(type) || (content.data && !Object.keys(content.data).length)) return;
    if (!model.trusted) model.outputs.clear(); // these came from the file, and widgets show only in a trusted cell
    model.trusted = true;
    const id = content.metadata?.agentlab?.id;
    const place = id ? model.outputs.toJSON().findIndex((each) => each.metadata?.agentlab?.id === id) : -1;
    const output = { ...content, output_type: type.replace("update_", "") };
    if (place >= 0) model.outputs.set(place, output);
    else if (id || !type.startsWith("update_")) model.outputs.add(output);
  }

  async function reveal(app, panel, cell) {
    if (!panel.isVisible) app.shell.activateById(panel.id);
    cell.outputHidden = false;
    // Widgets are drawn a little after their message, and the notebook moves while other outputs arrive.
    for (let tries = 0, steady = 0; tries < 40 && steady < 4 && !cell.isDisposed; tries++) {
      await pause(250);
      const button = [...cell.node.querySelectorAll(".jupyter-button:enabled")].pop();
      if (!button && steady) return; // it has been answered
      const [own, view] = [button?.getBoundingClientRect(), panel.content.node.getBoundingClientRect()];
      steady = own?.height && own.top >= view.top && own.bottom <= view.bottom ? steady + 1 : 0;
      if (!steady) await panel.content.scrollToCell(cell, "end").catch(() => {});
    }
  }

  function activate(app) {
    const whenOpened = (factory, extend) =>
      app.docRegistry.addWidgetExtension(factory, { createNew: (widget, context) => void extend(widget, context) });
    for (const factory of ["Notebook", "Editor"]) whenOpened(factory, (_, context) => saveInTurn(context));
    whenOpened("Notebook", (panel) => followCells(app, panel));
    app.shell.currentChanged?.connect(() => refreshStartPage(app));
    window.addEventListener("focus", () => refreshStartPage(app));
  }

  // This is how JupyterLab expects a prebuilt extension to announce itself.
  const module = { __esModule: true, default: { id: "agentlab:plugin", autoStart: true, activate } };
  (window._JUPYTERLAB ??= {}).agentlab = { init() {}, get: async () => () => module };
})();
