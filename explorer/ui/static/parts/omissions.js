import { h } from "../core/dom.js";
import { showDialog } from "./dialog.js";

export function showOmissions(view) {
  showDialog(
    view,
    "What this report leaves out",
    h(
      "ul",
      view.outline.omissions.map((each) => h("li", each)),
    ),
    h("p.note", "For all of it, open the model with ", h("code", "rewrite-explorer serve MODEL"), "."),
  );
}
