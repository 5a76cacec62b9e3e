"""The metadata lives here, not in pyproject.toml, as colcon and Humble's setuptools read only this."""

from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "m2t_ros"


def list_shared_files(directory: str) -> tuple[str, list[str]]:
    return f"share/{PACKAGE}/{directory}", sorted(str(path) for path in Path(directory).iterdir() if path.is_file())


setup(
    name=PACKAGE,
    version="0.2.0",
    description="Turns a camera stream into a metric map of objects, and answers questions about it.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={
        "": ["py.typed", "*.css", "*.html", "*.jpg", "*.js", "*.json", "*.tsv", "*.txt", "*.yaml", "adapter/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        list_shared_files("config"),
        list_shared_files("config/cameras"),
        list_shared_files("config/training"),
        list_shared_files("launch"),
    ],
    install_requires=[
        "filelock",
        "huggingface_hub",
        "inflection",
        "mcap",
        "numpy>=1.26",
        "onnx",
        "onnx-ir",
        "onnxruntime",
        "onnxscript",
        "opencv-python-headless>=4.8",
        "openvino>=2026.4; platform_machine == 'x86_64'",
        "peft",
        "pillow>=10.1",
        "platformdirs",
        "pycolmap>=4.2; platform_machine == 'x86_64'",
        "pydantic>=2.5",
        "pyspellchecker",
        "pyyaml",
        "rapidfuzz",
        "rosbags>=0.11",
        "scipy",
        "sentencepiece",
        "threadpoolctl",
        "tokenizers",
        "torch>=2.9",
        "tqdm",
        "transformers>=5",
    ],
    extras_require={
        "demo": [
            "open3d-cpu; sys_platform == 'linux' and platform_machine == 'x86_64'",
            "open3d; sys_platform != 'linux' or platform_machine != 'x86_64'",
        ],
        "tensorrt": ["tensorrt>=10.3,<12", "cuda-bindings>=12.8"],
        "train": ["accelerate", "datasets>=4", "trimesh"],
        "eval": ["pyarrow", "pycocoevalcap", "trimesh"],
        "mcp": ["mcp>=2.4,<3"],
        "dev": [
            "cuda-bindings",
            "hypothesis",
            "import-linter",
            "jsonschema",
            "mypy",
            "playwright",
            "pytest",
            "ruff",
            "openai",  # with fastapi and uvicorn, for `transformers serve`
            "fastapi",
            "uvicorn",
            "types-PyYAML",
            "types-tqdm",
        ],
    },
    entry_points={
        "console_scripts": [
            "m2t = m2t_ros.cli.main:main",
            "mapper = m2t_ros.nodes.mapper.node:main",
            "spatial_qa = m2t_ros.nodes.spatial_qa.node:main",
        ]
    },
)
