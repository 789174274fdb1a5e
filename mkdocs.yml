site_name: fastcommittee
site_dir: build/site
theme: readthedocs

nav:
  - Start here: index.md
  - If you have a table:
      - From a CSV file to a model: tables.md
      - Options of the committee: options.md
      - How columns are read: columns.md
      - Leaks, duplicates and rare values: leaks.md
      - Derived columns: derived-columns.md
      - Scores and decisions: decisions.md
      - Predicting the future: time.md
      - Your own estimators as members: own-families.md
      - Intervals and probabilities: uncertainty.md
      - Explaining predictions: explaining.md
      - Serving a model: serving.md
      - Tables larger than memory: large-tables.md
      - Drift in later rows: drift.md
      - ONNX: onnx.md
      - How the committee is fitted: method.md
      - Gradient boosting: gradient-boosting.md
      - Trees and forests: trees.md
      - Differences from scikit-learn: scikit-learn.md
  - If you are a statistician:
      - A mixture analysis: mixture-analysis.md
      - Mixtures of experts: mixtures.md
      - How mixtures are fitted: mixture-fitting.md
  - If you teach:
      - Single learners: learners.md
      - Averaging and bagging: committees.md
      - Boosting: boosting.md
      - Published experiments: results.md
      - Plots: plots.md
      - The kernels: kernels.md
  - Reference:
      - Threads, clusters and big data: parallel.md
      - Model files: model-files.md
      - Accuracy: accuracy.md
      - Performance: performance.md
      - Data sets: data.md
      - Limits and compatibility: limits.md
      - Architecture: architecture.md
      - API reference: api.md

validation:
  omitted_files: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # Shared parts of the docstrings are filled in at import.
            extensions: [docs/runtime_docstrings.py]
            docstring_options: {warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            heading_level: 3
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

exclude_docs: "*.py"
