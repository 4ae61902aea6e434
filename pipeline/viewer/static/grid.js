// Thumbnails, filters that apply at once, and more pages as the end of the grid comes into view.

// A page whose source is gone still shows its regions, on blank paper.
document.addEventListener("error", ({ target }) => target.matches?.(".scan") && target.remove(), true);
for (const scan of document.querySelectorAll(".scan")) if (scan.complete && scan.currentSrc && !scan.naturalWidth) scan.remove();

for (const select of document.querySelectorAll(".filters select")) select.onchange = () => select.form.requestSubmit();

const more = document.querySelector("#more");
if (more) {
  const watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && extend(), { rootMargin: "400px" });

  async function extend() {
    watcher.disconnect();
    more.textContent = "Looking…";
    const reply = await fetch(more.href).catch(() => null);
    more.textContent = "More";
    if (!reply?.ok) return; // following the link will show why
    const next = new DOMParser().parseFromString(await reply.text(), "text/html");
    document.querySelector("#grid").append(...next.querySelectorAll(".card"));
    document.querySelector("#tally").textContent = next.querySelector("#tally").textContent;
    const onward = next.querySelector("#more");
    if (!onward) return more.parentElement.remove();
    more.href = onward.getAttribute("href");
    watcher.observe(more);
  }

  watcher.observe(more);
}
