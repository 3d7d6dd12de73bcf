const assets = JSON.parse(document.getElementById("assets").textContent);
const main = await link(assets.modules);
const archive = JSON.parse(document.getElementById("archive").textContent);
main.dressed(assets.style).mount(document.body, { kind: "report", archive });
