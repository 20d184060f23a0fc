"""The second opinion of IntMeme (Hee and Lee): a vision-language model reads the meme, and a head weighs that."""
