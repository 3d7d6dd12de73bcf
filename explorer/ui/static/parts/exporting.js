// The Export button of a diagram.
import { download, fromBase64, h } from "../core/dom.js";
import { showDialog } from "./dialog.js";

/** @type {Record<string, string>} */
const FORMS = { svg: "SVG", png: "PNG", dot: "DOT", txt: "Text" };

/**
 * @param {View} view
 * @param {string} title
 * @param {string[]} inReports The forms that a report can give.
 * @param {(form: string) => Promise<Exported | undefined>} exported
 */
export function exportButton(view, title, inReports, exported) {
  const onclick = () => {
    view.pause();
    const choice = (/** @type {string} */ form) => {
      const save = async () => {
        close();
        const file = await exported(form);
        if (file) download(file.name, [file.text ?? fromBase64(file.base64)]);
      };
      return h("button", { onclick: save }, FORMS[form]);
    };
    const forms = view.isLive ? Object.keys(FORMS) : inReports;
    const close = showDialog(view, title, h("div.buttons.even", forms.map(choice)));
  };
  return h("button.plain.worded", { onclick }, "Export");
}
