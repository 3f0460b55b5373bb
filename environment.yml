# conda env create -f environment.yml   (or mamba, or micromamba)
# The dependencies are listed once, in pyproject.toml.
name: phenotree
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - -e .[all]
