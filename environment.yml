# The whole product where PyPI has no pynini. In the project's folder: conda env create -f environment.yml
name: recognizer
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - pynini>=2.1.7
  - numba>=0.61.2
  - portaudio
  - pip
  - pip:
      - .[microphone,serve]
