import os

# Set before any library reads them. One thread each lets two test workers share two cores.
os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
os.environ.pop("MSFT_DATA_DIR", None)
