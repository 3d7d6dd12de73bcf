// Imports "main.js" from the sources of the view's modules. They import each other by relative paths, which mean
// nothing without a server, so each path is swapped for the address of a blob.
function link(sources) {
  const addresses = {};
  const address = (path) => {
    const resolve = (_, target) => `from "${address(new URL(target, `file:///${path}`).pathname.slice(1))}"`;
    addresses[path] ??= URL.createObjectURL(
      new Blob([sources[path].replace(/from "(\.[^"]+)"/g, resolve)], { type: "text/javascript" }),
    );
    return addresses[path];
  };
  return import(address("main.js"));
}
