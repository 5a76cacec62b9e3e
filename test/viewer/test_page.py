"""`m2t view`, and its page in a real browser."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from m2t_ros.cli.main import main
from m2t_ros.cogmap.imagery import PointCloud
from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject
from m2t_ros.cogmap.store import load_map
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.viewer.page import render_page

MAP_FILE = Path(__file__).parents[1] / "mapping" / "formats" / "1.m2t"
TIMEOUT_MS = 120_000
GREEN, YELLOW, MAGENTA = (0x33, 0xE6, 0x73), (0xFF, 0xD9, 0x1A), (255, 0, 255)
BROWSER_ARGUMENTS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]
DISABLE_WEBGL_SCRIPT = """const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (type) {
  return type === "2d" ? getContext.call(this, type) : null;
};"""

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_ARGUMENTS)


@contextmanager
def open_page(browser, path, script=""):
    """Fails if the page has an error, or requests any other URL."""
    with browser.new_context(viewport={"width": 1100, "height": 700}, offline=True) as context:
        context.set_default_timeout(TIMEOUT_MS)
        context.add_init_script(script)
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


@contextmanager
def open_served_page(browser, map_path):
    """Run `m2t view --serve`. Fails if the page has a script error, or if Ctrl-C does not stop the server cleanly."""
    script = """
import signal, sys
from m2t_ros.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # the child of a background job inherits SIG_IGN
sys.exit(main(sys.argv[1:]))"""
    command = [sys.executable, "-c", script, "view", map_path, "--serve", "--mode", "geometry"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, browser.new_context() as context:
        try:
            context.set_default_timeout(TIMEOUT_MS)
            page = context.new_page()
            errors = []
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(server.stdout.readline().strip())
            yield page
            assert errors == []
        finally:
            server.send_signal(signal.SIGINT)
            try:
                server.wait(TIMEOUT_MS / 1000)
            finally:
                server.kill()
    assert server.returncode == 0


def submit_text(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).press("Enter")


def wait_for_redraw(page):
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def find_pixels_with_color(page, color):
    """Return the (x, y) page coordinates of the pixels of the 3D view that have `color`."""
    wait_for_redraw(page)
    image = np.asarray(Image.open(BytesIO(page.screenshot())).convert("RGB"), int)
    pixels = np.argwhere(np.abs(image - color).max(axis=-1) < 8)[:, ::-1]
    return pixels[pixels[:, 0] > page.locator("main").bounding_box()["x"]]


def write_map(path, *labels):
    objects = [
        {"id": index, "label": label, "center": [3 * index, 2 * (index % 2), 0.4], "size": [1, 0.8, 0.8]}
        for index, label in enumerate(labels)
    ]
    path.write_text(json.dumps({"objects": objects}))
    return path


def test_map_file_page_lists_objects_with_thumbnails(browser, tmp_path):
    assert main(["view", str(MAP_FILE), "-o", str(tmp_path / "room.html")]) == 0
    objects = load_map(MAP_FILE).objects
    with open_page(browser, tmp_path / "room.html") as page:
        expect(page.locator("#objects button img")).to_have_count(len(objects))
        caption = f"{objects[0].label} {objects[0].id}"
        page.get_by_label("Filter the objects").fill(caption.upper())
        expect(page.locator("#labels span")).to_have_text([caption])
        page.get_by_role("button", name=caption).click()
        expect(page.locator("#detail")).to_contain_text(f"Size {objects[0].box.size[0]:.2f} ")
        assert page.locator("#detail img").evaluate("(image) => image.decode().then(() => image.naturalWidth)") > 100
        expect(page.get_by_label("Cloud up to")).to_be_visible()


def test_cloud_and_boxes_use_the_same_projection(browser, tmp_path):
    def make_object(object_id, x, y):
        return MapObject(object_id, "box", OrientedBox(np.array([1000.0 + x, y, 1.0]), np.full(3, 0.6)))

    class SingleColorImagery:
        def get_point_cloud(self, timeout_s):
            points = objects[1].box.center + (np.indices((9, 9, 9)).reshape(3, -1).T - 4) * 0.05
            return PointCloud(points, np.tile(np.array(MAGENTA, np.uint8), (len(points), 1)))

        def get_snapshots(self, objects, timeout_s):
            return []

    objects = make_object(0, 0, 0), make_object(1, 3, 2), make_object(2, 0, 2)
    path = tmp_path / "page.html"
    path.write_bytes(render_page(CogMap(objects, FloorPlan(0.0)), SingleColorImagery(), "boxes"))
    with open_page(browser, path) as page:
        page.get_by_role("button", name="From above").click()
        x, y = find_pixels_with_color(page, MAGENTA).mean(axis=0).tolist()
        view = page.locator("main").bounding_box()
        assert x > view["x"] + view["width"] / 2 and y < view["height"] / 2  # x to the right, y up
        page.mouse.move(500, 400)
        page.mouse.down()
        page.mouse.move(700, 300)
        page.mouse.up()
        rotated_pixel = find_pixels_with_color(page, MAGENTA).mean(axis=0).tolist()
        assert abs(rotated_pixel[0] - x) + abs(rotated_pixel[1] - y) > 50
        page.mouse.click(*rotated_pixel)
        expect(page.locator("#detail h3")).to_have_text("box 1")
        page.get_by_label("Cloud up to").fill("0.5")
        assert len(find_pixels_with_color(page, MAGENTA)) == 0
    with open_page(browser, path, DISABLE_WEBGL_SCRIPT) as page:
        expect(page.locator("#summary")).to_contain_text("no WebGL")
        expect(page.locator("#labels span")).to_have_count(3)


def test_selected_answer_is_drawn_in_the_scene(browser, tmp_path):
    path = write_map(tmp_path / "room.json", "sofa", "table", "chair", "chair")
    questions = "Go to the table", "How far is the sofa from the table?", "Go to the chair"
    ask_flags = [part for question in questions for part in ("--ask", question)]
    assert main(["view", str(path), "--pose", "1.5", "0.5", "0", *ask_flags]) == 0
    with open_page(browser, tmp_path / "room.html") as page:
        expect(page.locator("#detail li").last).to_contain_text("table #1")
        assert len(find_pixels_with_color(page, GREEN)) > 50
        page.get_by_role("button", name=questions[1]).click()
        expect(page.locator("#labels .selected").first).to_have_text("2.33 m")
        assert len(find_pixels_with_color(page, GREEN)) == 0
        page.get_by_role("button", name=questions[2]).click()
        expect(page.locator("#detail h3")).to_contain_text("ambiguous")
        expect(page.locator("#labels .selected")).to_have_text(["chair 2", "chair 3"])
        page.keyboard.press("Escape")
        expect(page.locator("#detail")).to_be_hidden()
        assert len(find_pixels_with_color(page, YELLOW)) == 0


def test_labels_and_questions_are_not_interpreted_as_markup(browser, tmp_path):
    labels = "</script><b>bold</b>", '<img src="x.png"> &amp;', "<!--<script>", "$script ${title} 椅子"
    path = write_map(tmp_path / "<i>$room.json", *labels)
    assert main(["view", str(path), "--mode", "geometry", "--ask", labels[1]]) == 0
    with open_page(browser, path.with_suffix(".html")) as page:
        expect(page).to_have_title("<i>$room")
        expect(page.locator("#detail p")).to_have_text(labels[1])
        for index, label in enumerate(labels):
            page.get_by_role("button", name=f"{label} {index}").click()
            expect(page.locator("#detail h3")).to_have_text(f"{label} {index}")
            expect(page.locator("#labels .selected")).to_have_text(f"{label} {index}")
        expect(page.locator("b, i, img")).to_have_count(0)


def test_empty_map_has_a_page(browser, tmp_path):
    assert main(["view", str(write_map(tmp_path / "empty.json"))]) == 0
    with open_page(browser, tmp_path / "empty.html") as page:
        wait_for_redraw(page)
        expect(page.locator("#summary")).to_have_text("0 objects")


def test_default_output_overwrites_only_generated_pages(tmp_path, capsys):
    path = write_map(tmp_path / "index.json", "sofa")
    assert main(["view", str(path)]) == main(["view", str(path)]) == 0
    (tmp_path / "index.html").write_text("mine")
    assert main(["view", str(path)]) == main(["view", str(path), "-o", str(path)]) == 1
    assert "m2t did not write it" in capsys.readouterr().err
    assert (tmp_path / "index.html").read_text() == "mine"
    assert load_map(path).objects


def test_filters_select_layers_and_text_searches_all_of_them(browser, tmp_path):
    sofa = MapObject(0, "sofa", OrientedBox(np.array([0, 0, 0.5]), np.ones(3)), confidence=0.6)
    light = MapObject(1, "light", OrientedBox(np.array([1, 0, 2.5]), np.full(3, 0.5)))
    mugs = [
        MapObject(index, "mug", OrientedBox(np.array([index / 9, 1, 1]), np.full(3, 0.1))) for index in range(2, 32)
    ]
    path = tmp_path / "page.html"
    path.write_bytes(render_page(CogMap((sofa, light, *mugs), FloorPlan(0.0)), None, "dense"))
    with open_page(browser, path) as page:
        listed_objects = page.locator("#objects button:visible")
        expect(listed_objects).to_have_text(["sofa 0"])
        expect(page.locator("#summary")).to_have_text("32 objects, 1 shown")
        expect(page.get_by_label("Question")).to_be_hidden()
        page.get_by_label("Small (30)").check()
        expect(listed_objects).to_have_count(31)
        page.get_by_label("Confidence from").fill("0.7")
        expect(listed_objects).to_have_count(30)
        page.get_by_label("Filter the objects").fill("light")
        expect(listed_objects).to_have_text(["light 1"])


def test_served_page_answers_follow_up_questions_and_saves_edits(browser, tmp_path):
    path = write_map(tmp_path / "room.json", "sofa", "oven", "chair", "chair", "plant")
    with open_served_page(browser, path) as page:
        heading = page.locator("#detail h3")
        submit_text(page, "Question", "Where is the sofa?")
        expect(heading).to_be_visible()
        submit_text(page, "Question", "How tall is it?")
        expect(heading).to_have_text("0.80 m")

        page.get_by_role("button", name="oven 1", exact=True).click()
        submit_text(page, "Label", "water dispenser")
        expect(heading).to_have_text("water dispenser 1")
        submit_text(page, "Name", "<b>cooler</b>")
        expect(heading).to_have_text("<b>cooler</b> (water dispenser 1)")
        page.get_by_role("button", name="chair 2", exact=True).click()
        submit_text(page, "Name", "<b>cooler</b>")
        expect(page.get_by_role("status").first).to_contain_text("already belongs")
        page.get_by_label("Duplicate").select_option(label="chair 3")
        page.get_by_role("button", name="Merge").click()
        expect(page.locator("#objects button")).to_have_count(4)
        submit_text(page, "Question", "How many chairs are there?")
        expect(heading).to_have_text("1")

        page.get_by_role("button", name="plant 4", exact=True).click()
        page.get_by_role("button", name="Delete").click()
        expect(page.locator("#objects button")).to_have_count(3)
        page.get_by_text("Places and edits").click()
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#objects button")).to_have_count(4)

        page.get_by_role("button", name="From above").click()
        wait_for_redraw(page)
        page.locator("#lines").click()  # the centre of the map
        submit_text(page, "Place", "dock")
        expect(page.locator("#edits li")).to_have_count(4)
        page.reload()
        expect(page.locator("#labels")).to_contain_text("dock")

    cogmap = load_map(path)
    assert [map_object.label for map_object in cogmap.objects] == ["sofa", "water dispenser", "chair", "plant"]
    assert (cogmap.places[0].x, cogmap.places[0].y) == pytest.approx((6, 1), abs=0.1)
