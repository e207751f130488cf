// Every view has an address after the #, so that links survive a reload and Back works.
const main = document.querySelector("main");
const searchBox = document.getElementById("search");
const tabs = [["", "Overview"], ["plan", "Plan"], ["models", "Models"], ["cost", "Cost"], ["health", "Health"], ["capacity", "Runs"], ["scores", "Scores"], ["about", "Evidence"]];

const missingView = what => [title("Not in this report"), paragraph(`This report has no ${what}. `, link("Go to the overview", ""))];
const ofNode = view => id => (nodesByID.has(id) ? view(nodesByID.get(id)) : missingView(`model ${id ?? ""}`));

// views gives each its function, and the tab that it is under.
const views = new Map([
  ["", [overviewView, ""]],
  ["plan", [planView, "plan"]],
  ["action", [ofNode(actionView), "plan"]],
  ["models", [modelsView, "models"]],
  ["model", [ofNode(modelView), "models"]],
  ["lineage", [ofNode(lineageView), "models"]],
  ["search", [searchView, "models"]],
  ["cost", [costView, "cost"]],
  ["health", [healthView, "health"]],
  ["findings", [findingsView, "health"]],
  ["capacity", [capacityView, "capacity"]],
  ["scores", [scoresView, "scores"]],
  ["about", [aboutView, "about"]],
]);

function currentRoute() {
  const [, name = "", ...rest] = location.hash.split("/");
  if (rest.length === 0) return { name };
  try {
    return { name, subject: decodeURIComponent(rest.join("/")) };
  } catch {
    return { name, subject: rest.join("/") };
  }
}

function show() {
  const { name, subject } = currentRoute();
  const [view, tab] = views.get(name) ?? [() => missingView("such page")];
  main.replaceChildren();
  fill(main, {}, view(subject));
  const tabLink = ([target, label]) => el("a", { href: address(target), "aria-current": target === tab ? "page" : undefined }, label);
  document.querySelector("nav").replaceChildren(...tabs.map(tabLink));
  document.title = `${main.querySelector("h1").textContent} · matadvisor`;
  searchBox.value = name === "search" ? subject ?? "" : "";
  scrollTo(0, remembered("scroll") ?? 0);
}

const focusTitle = () => main.querySelector("h1").focus({ preventScroll: true });

history.scrollRestoration = "manual";
addEventListener("scrollend", () => remember("scroll", scrollY));
main.addEventListener("click", () => remember("scroll", scrollY));
addEventListener("hashchange", () => {
  show();
  focusTitle();
});

// A search adds one entry to the history, however much is typed.
searchBox.addEventListener("input", () => {
  const target = address("search", searchBox.value);
  if (currentRoute().name === "search") history.replaceState(null, "", target);
  else history.pushState(null, "", target);
  show();
});
searchBox.form.addEventListener("submit", event => {
  event.preventDefault();
  const [best] = searchBox.value.trim() ? matchesOf(searchBox.value) : [];
  if (best) location.hash = address("model", best.id);
});
addEventListener("keydown", event => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  searchBox.select();
});

const themeKey = "matadvisor-theme";
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed frame has no storage. Only the theme is lost.
  }
}

document.getElementById("skip").addEventListener("click", focusTitle);
document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  withStorage(storage => storage.setItem(themeKey, style.colorScheme));
});
withStorage(storage => (document.documentElement.style.colorScheme = storage.getItem(themeKey) ?? ""));

if (report.start && !location.hash) history.replaceState(null, "", address("model", report.start));
show();
