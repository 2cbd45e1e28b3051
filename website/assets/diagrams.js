// Draws the diagrams with the site's own copy of Mermaid, which only a page that has one loads.
const diagrams = [...document.querySelectorAll(".diagram")].map((box) => [box, box.textContent]);
let drawn = 0;

async function draw() {
  const isDark = document.body.dataset.mdColorScheme === "slate";
  mermaid.initialize({ startOnLoad: false, theme: isDark ? "dark" : "default" });
  for (const [box, source] of diagrams) {
    box.innerHTML = (await mermaid.render(`diagram-${drawn++}`, source)).svg;
    const picture = box.firstElementChild;
    picture.style.minWidth = `${picture.viewBox.baseVal.width * 0.55}px`; // on a phone, scroll rather than squint
  }
}

if (diagrams.length) {
  const script = document.createElement("script");
  script.src = new URL("mermaid.min.js", document.currentScript.src);
  script.onload = () => {
    draw();
    new MutationObserver(draw).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
  };
  document.head.append(script);
}
