# Everything that a build needs, on any Linux and without root:
#
#   micromamba create --file environment.yml    # or conda env create
#   micromamba activate loopwright
#   pip install .                               # or make demo
name: loopwright
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  # Tools
  - gcc
  - gxx>=12
  - cmake>=3.25
  - make
  - ninja
  # Libraries
  - llvmdev=19.1
  - zlib
  - zstd
  - libxml2-devel
  - isl
  - gmp
  - libprotobuf
  - libsqlite
  - libxgboost=*=cpu*
  - libzip
  - libutf8proc
  - fmt<11  # 11 moved fmt::join to another header
  - cli11
  - nlohmann_json
  - opencl-headers
