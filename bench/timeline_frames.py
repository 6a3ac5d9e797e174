"""Times a report's timeline: timeline_frames.py PAGE SWEEPS

A sweep zooms in, moves and zooms out. The milliseconds of each frame of each sweep are printed as JSON.

It runs in the environment of requirements/browser.txt. A frame counts until its pixels exist: reading one back
makes the browser draw what it would otherwise leave for later.
"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

TIME_FRAMES = """async () => {
  const plot = document.querySelector("canvas.plot"), ask = requestAnimationFrame, frames = [];
  plot.scrollIntoView();
  await new Promise((resolve) => setTimeout(resolve, 100));
  const box = plot.getBoundingClientRect(), nextFrame = () => new Promise((resolve) => ask(resolve));
  window.requestAnimationFrame = (draw) => ask((now) => {
    const start = performance.now();
    draw(now);
    for (const canvas of document.querySelectorAll("canvas")) canvas.getContext("2d").getImageData(0, 0, 1, 1);
    frames.push(performance.now() - start);
  });
  for (const [count, deltaX, deltaY] of [[60, 0, -12], [40, 30, 0], [60, 0, 12]]) {
    for (let turn = 0; turn < count; turn++) {
      plot.dispatchEvent(new WheelEvent("wheel", { deltaX, deltaY, ctrlKey: true, clientX: box.left + box.width / 3 }));
      await nextFrame();
    }
  }
  window.requestAnimationFrame = ask;
  return frames;
}"""


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.goto(Path(sys.argv[1]).resolve().as_uri())
        print(json.dumps([page.evaluate(TIME_FRAMES) for _ in range(int(sys.argv[2]))]))


if __name__ == "__main__":
    main()
