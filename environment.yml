# conda env create -f environment.yml   (or mamba, or micromamba)
# The dependencies are listed once, in pyproject.toml. fancyimpute holds scikit-learn below 1.8.
name: phenotree
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -e .[all,fancyimpute]
