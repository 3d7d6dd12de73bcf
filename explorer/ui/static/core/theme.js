// Light and dark follow the notebook's theme, and the system's where there is no notebook.
export function followTheme(root) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const update = () => {
    const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
    let isDark = system.matches;
    if (jpThemeLight) isDark = jpThemeLight === "false";
    else if (vscodeThemeKind) isDark = !vscodeThemeKind.includes("light");
    root.dataset.theme = isDark ? "dark" : "light";
  };
  const observer = new MutationObserver(update);
  observer.observe(document.body, { attributeFilter: ["data-jp-theme-light", "data-vscode-theme-kind"] });
  system.addEventListener("change", update);
  update();
  return () => {
    observer.disconnect();
    system.removeEventListener("change", update);
  };
}
