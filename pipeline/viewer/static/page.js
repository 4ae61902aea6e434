// One page: the drawing and the list of regions point at each other, and the keyboard moves through both.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const [stage, sheet, scan, items] = [$(".stage"), $(".sheet"), $(".sheet img"), all("aside li")];
const ZOOMS = [1, 1.5, 2.25, 3.5, 5, 8];
let [zoom, chosen] = [0, -1];

function mark(name, region) {
  for (const element of all(`.${name}`)) element.classList.remove(name);
  for (const element of all(`[data-region="${region}"]`)) element.classList.add(name);
}

function choose(region) {
  if (!items[region]) return;
  mark("chosen", (chosen = region));
  for (const element of all("li.chosen, polygon.chosen")) element.scrollIntoView({ block: "nearest", inline: "nearest" });
  history.replaceState(null, "", `#region-${region}`);
}

function magnify(steps) {
  if (!sheet || !ZOOMS[zoom + steps]) return;
  const across = (stage.scrollLeft + stage.clientWidth / 2) / stage.scrollWidth;
  const down = (stage.scrollTop + stage.clientHeight / 2) / stage.scrollHeight;
  sheet.style.setProperty("--zoom", ZOOMS[(zoom += steps)]);
  stage.scrollTo(across * stage.scrollWidth - stage.clientWidth / 2, down * stage.scrollHeight - stage.clientHeight / 2);
  if (zoom > 1 && scan.naturalWidth && !scan.src.endsWith("&size=huge")) scan.src += "&size=huge";
}

async function showPicture() {
  if (scan.naturalWidth) return sheet.style.setProperty("--aspect", scan.naturalWidth / scan.naturalHeight); // a fax
  scan.remove();
  sheet.classList.add("absent");
  $("#absent span").textContent = await (await fetch(scan.src)).text();
  $("#absent").hidden = false;
}

const regionOf = (event) => Number(event.target.closest("[data-region]")?.dataset.region ?? -1);
const chooseByAddress = () => choose(items.findIndex((item) => `#${item.id}` === location.hash));
document.addEventListener("mouseover", (event) => mark("hovered", regionOf(event)));
document.addEventListener("click", (event) => event.target.closest("a") || choose(regionOf(event)));
window.addEventListener("hashchange", chooseByAddress);
$("#in").onclick = () => magnify(1);
$("#out").onclick = () => magnify(-1);

const keys = {
  ArrowLeft: () => $("a[rel=prev]")?.click(),
  ArrowRight: () => $("a[rel=next]")?.click(),
  ArrowUp: () => choose(chosen - 1),
  ArrowDown: () => choose(chosen + 1),
  Escape: () => $("#back").click(),
  "+": () => magnify(1),
  "=": () => magnify(1),
  "-": () => magnify(-1),
};
for (const box of all(".layers input")) {
  box.checked = JSON.parse(sessionStorage.getItem(box.id)) ?? box.checked;
  box.onchange = () => sessionStorage.setItem(box.id, box.checked);
  keys[box.dataset.key] = () => box.click();
}
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.type === "number" || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
});

if (scan) scan.onload = scan.onerror = showPicture;
if (scan?.complete) showPicture();
$("li.found")?.scrollIntoView({ block: "nearest" });
chooseByAddress();
