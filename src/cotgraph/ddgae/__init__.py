"""A discrete diffusion graph autoencoder for any graphs, after Wesego (arXiv 2501.13133).

    In the paper                              Here
    3.1  the forward process q                diffusion.corrupt
         equations 1 and 2, the bound         diffusion.edge_bound
         equation 3, the hybrid loss          diffusion.edge_loss, added up in objective.Objective
    3.2  the encoder E                        networks.encoders.MeanEncoder
         the decoder p                        networks.decoders.MatrixDecoder, diffusion.generate
         the embedding z (figure 1)           networks.autoencoder.Autoencoder.read
    4.4  the evaluation                       evaluation.accuracy

The default model's parts stand beside the paper's in the same files. A graph comes in through
`files` and `data`, and `embedder` is the scikit-learn estimator around it all.
"""
