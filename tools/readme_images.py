"""Remakes the README's pictures from a finished demo. Needs Playwright, and chromium on PATH.

bids_brainnet --demo DIR && python tools/readme_images.py DIR
"""

import argparse
import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).parents[1] / "docs" / "images"
FIGURES = {"importance": "class-patient_importance", "trunks": "class-patient_trunks", "predictions": "predictions"}


def main(demo: Path) -> None:
    (figures,) = demo.resolve().glob("output/group/*/figures")
    IMAGES.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(device_scale_factor=1.6)
        for name, figure in FIGURES.items():
            tab.goto((figures / f"{figure}.svg").as_uri())
            picture = Image.open(io.BytesIO(tab.screenshot(clip=tab.locator("svg").bounding_box()))).convert("RGB")
            picture.quantize(255, Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", type=Path, metavar="DIR", help="the folder that --demo wrote")
    main(parser.parse_args().demo)
