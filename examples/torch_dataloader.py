"""A PyTorch DataLoader whose workers split each batch. They get the splitter by pickle or by fork."""

import multiprocessing

from toksplit import Splitter
from torch.utils.data import DataLoader

if __name__ == "__main__":
    splitter = Splitter(["<|im_start|>", "<|im_end|>"])
    texts = [f"<|im_start|>message {number}<|im_end|>" for number in range(4)]
    for start_method in multiprocessing.get_all_start_methods():
        loader = DataLoader(
            texts, batch_size=2, num_workers=2, collate_fn=splitter.split_batch, multiprocessing_context=start_method
        )
        for batch in loader:
            print(batch)
