"""The protocol of UECda, the contest for Daihinmin programs: a client and a referee."""
