"""The named data sets: their sources, hashes, credit and licence."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from qtn.data.named import corpora, harvey
from qtn.data.named.fetching import Source
from qtn.data.stories import story_splits


class Entry(NamedTuple):
    content: str
    credit: str
    licence: str
    decode: Callable[[corpora.Files], corpora.Splits]
    sources: Mapping[str, Source]
    primitives: str | None = None  # of the lexicon, if the words have tags


def _github(repository: str, commit: str, folder: str = "") -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{folder}".rstrip("/")


def _sources(base: str, **files: tuple[str, str]) -> dict[str, Source]:
    return {role: Source(f"{base}/{path}", sha256) for role, (path, sha256) in files.items()}


_HARVEY = _github("CQCL/classification-with-qttn", "16003056c7ffcaf179d1a55f6fc4ae0d9583e2c6", "Data")
_LORENZ = _github(
    "CQCL/qnlp_lorenz_etal_2021_resources", "9a7491f5a3dbcd13e7d2a1caae1c99d2eb3601b5", "datasets"
)
_BY_HARVEY = "Harvey, Yeung and Meichanetzidis, Sequence Processing with Quantum Tensor Networks, 2023"
_BY_LORENZ = "Lorenz, Pearson, Meichanetzidis, Kartsaklis and Coecke, QNLP in Practice, JAIR 2023"
_BY_CHAKRABORTY = "Chakraborty, Paranjape, Kakarla and Ganguly, Stop Clickbait, ASONAM 2016"
_UNSTATED = "none stated"

CATALOGUE = {
    "rotten_tomatoes": Entry(
        "Sentences from film reviews, with trees: 0 negative, 1 positive",
        f"Pang and Lee, Seeing Stars, ACL 2005; splits and trees: {_BY_HARVEY}",
        _UNSTATED,
        harvey.sentences,
        _sources(
            _HARVEY + "/STN/rotten-tomatoes/rule",
            train=("train_data", "a89b07d30254ed6815803ac437e36e7b19146b4309426a214b6fd29e290d3813"),
            val=("val_data", "d3d8a2f39b748018d073de15963f29eb149bb604e0b9076a81e0eac2baf7eac1"),
            test=("test_data", "8ba1ca0bcff0011a9d6e6b2b825183c096c0d9732fbb6a13a6b304ef1c8d1cc9"),
            w2i=("w2i", "465b34840008c73914868039d540464ded4f1edb30ec5ac7acd885562922e846"),
            r2i=("r2i", "b52d8ec0df0e10920fbe49ed92213ce1a5ee8d5096fb959553116c6d6d954e49"),
        ),
    ),
    "clickbait": Entry(
        "Headlines, in a seeded split that is not the paper's, without trees: 0 news, 1 clickbait",
        _BY_CHAKRABORTY,
        "MIT",
        corpora.clickbait,
        _sources(
            _github("bhargaviparanjape/clickbait", "203d979a81545ae6160ff45ffdac83e74469c97a", "dataset"),
            news=(
                "non_clickbait_data.gz",
                "4baa2a3cf6b28a48b765e4f763b5d5f03535caae1c70a26f680d39b0ca782a05",
            ),
            clickbait=(
                "clickbait_data.gz",
                "a174ae2a377908ae58a514416c01a19c882de27fa6b1500da3774114e332a546",
            ),
        ),
    ),
    "clickbait_reduced": Entry(
        "Headlines of the commonest structures, with trees: 0 news, 1 clickbait",
        f"{_BY_CHAKRABORTY}; splits and trees: {_BY_HARVEY}",
        f"MIT (headlines); {_UNSTATED} (trees)",
        harvey.sentences,
        _sources(
            _HARVEY + "/SCTN/clickbait/rule",
            train=("train_data", "8f69d0ac8b59c5f35fd87d08eee26fe818520ed55238d28249db8d0213a7c49c"),
            val=("val_data", "2051f2e7a671e0037d702fc3f9fe0a356a630bd4a2e21d0cf5a35a8a04d80984"),
            test=("test_data", "c5b91ebbb086eec4896ab8bf068f168dadf25d895a1b23fb4b6c82c505026028"),
            w2i=("w2i", "c230f2fa9060d483f4c1516531ba7bacd580db8319973d4584dfde6315c61658"),
            r2i=("r2i", "b52d8ec0df0e10920fbe49ed92213ce1a5ee8d5096fb959553116c6d6d954e49"),
        ),
    ),
    "dna_binding": Entry(
        "Simulated DNA of 50 bases: 0 does not bind, 1 binds",
        f"Zou et al., A primer on deep learning in genomics, Nature Genetics 2019; splits: {_BY_HARVEY}",
        _UNSTATED,
        harvey.sequences,
        _sources(
            _HARVEY + "/PTN/Protein-binding/unibox",
            train=("train_data", "8be9d5305af99614b169df8426f0bae77b84d5c714789253c39c702f81db6bcc"),
            val=("val_data", "d5dcf7d508f9617611ff7ef15724e1197cceffc839db0849b09b44a4a7daa331"),
            test=("test_data", "f0e5361446c8b8daca53f384d06bf0dc6a49375806f87cccc4d6268833c5a5d9"),
            w2i=("w2i", "853b62b93796873485ae0f9d19db1da2019f8e9e1f57e181854b867c40416fa2"),
        ),
    ),
    "imdb": Entry(
        "Whole film reviews (a large download): 0 negative, 1 positive",
        "Maas et al., Learning Word Vectors for Sentiment Analysis, ACL 2011",
        _UNSTATED,
        corpora.imdb,
        _sources(
            "https://ai.stanford.edu/~amaas/data/sentiment",
            archive=("aclImdb_v1.tar.gz", "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe"),
        ),
    ),
    "mc": Entry(
        "Short sentences, with a lexicon: 0 computing, 1 food",
        _BY_LORENZ,
        "GPL-3.0",
        corpora.tagged,
        _sources(
            _LORENZ,
            train=("mc_train_data.txt", "2ec079d70503d446a652d80d18e0dd81350080de4b9c50675624aee3f5f6dfed"),
            val=("mc_dev_data.txt", "e70c94e46042ccb4f4c47a4bd24372698285dc84c69d22daa88a294e5b343dbd"),
            test=("mc_test_data.txt", "442e246318f45fce9541e12929a40bd5a89ddd3a827d69b1ff70f0ea715238f2"),
        ),
        primitives="S, N",
    ),
    "rp": Entry(
        "Noun phrases, with a lexicon: 0 subject relative clause, 1 object relative clause",
        f"Rimell, Maillard, Polajnar and Clark, RELPRON, Computational Linguistics 2016; {_BY_LORENZ}",
        "GPL-3.0",
        corpora.tagged,
        _sources(
            _LORENZ,
            train=("rp_train_data.txt", "cc1cd6906a33010ba1eb3b166f7b90800c24a00cde8226b846a02acfdfde654f"),
            test=("rp_test_data.txt", "be3ce461766328ab9d7499cc70aded8047fc959e8a1893d6a262e36386a33b5b"),
        ),
        primitives="N, S",
    ),
    "mrpc": Entry(
        "Pairs of sentences from the news: 0 not a paraphrase, 1 paraphrase",
        "Dolan and Brockett, Automatically Constructing a Corpus of Sentential Paraphrases, IWP 2005",
        "Microsoft Research Shared Source licence, non-commercial",
        corpora.mrpc,
        _sources(
            _github(
                "wasiahmad/paraphrase_identification",
                "88b208d0d094ab945d2401d9393531be1fec0076",
                "dataset/msr-paraphrase-corpus",
            ),
            train=(
                "msr_paraphrase_train.txt",
                "61a88818ec384d8465297dda1883b469f1b22d442ab90183d13e06233b180591",
            ),
            test=(
                "msr_paraphrase_test.txt",
                "0360d0d3427a0ae14882e2b3a799df0fab6cb5203d5e8ee481949283da62acb6",
            ),
        ),
    ),
    "trec": Entry(
        "Questions, by the kind of answer: 0 ABBR, 1 DESC, 2 ENTY, 3 HUM, 4 LOC, 5 NUM",
        "Li and Roth, Learning Question Classifiers, COLING 2002",
        _UNSTATED,
        corpora.trec,
        _sources(
            _github("brmson/question-classification", "567a0e62a2ec8683f5b3d4b174284330e2f207fb", "data"),
            train=("train_5500.label", "9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3"),
            test=("TREC_10.label", "033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e"),
        ),
    ),
    "sst": Entry(
        "Sentences from film reviews, with a label at every node: 0 very negative to 4 very positive",
        "Socher et al., Recursive Deep Models for Semantic Compositionality Over a Sentiment Treebank, "
        "EMNLP 2013",
        "none known",
        corpora.treebank,
        _sources(
            _github("munikarmanish/RNTN", "12bb731ba9fbdcdf2368b8515a241773f2b97547", "trees"),
            train=("train.txt", "3287e6df56acb2ccba2bc3ebb7a696c0daee8d2fa00988348bbf37796bc3739d"),
            val=("dev.txt", "0e9336aed6e4730e19f58d00a77b3f0297efdb755f7b5e598c98a05e3f97ea40"),
            test=("test.txt", "6e54806dee95cf80cd918e7dfb3f6770f6df24bf826f289a4d1f709e1c8f6761"),
        ),
    ),
    "gue_core_promoter": Entry(
        "Human DNA of 70 bases: 0 other sequence, 1 around a transcription start site",
        "Zhou et al., DNABERT-2, 2023, after the Eukaryotic Promoter Database",
        "none known",
        corpora.promoters,
        _sources(
            _github(
                "Yasmine-Omri/LZ-Genomics",
                "7507c5a79f956e7a6516cf7f2bf9b8d9c8a723cc",
                "GUE/prom/prom_core_all",
            ),
            train=("train.csv", "74bfa02bdf23995915b13500112ee92c241a688c4a04b16a9c7ee9aba4c26fd6"),
            val=("dev.csv", "1218d0828cf5bb6de3a4f281a6b5814746f1fa5572e8478bbe5eb49930367c90"),
            test=("test.csv", "c8948bbae0f45411ab19f340d79288f2fe564465ae21336524a63e5912ae43b4"),
        ),
    ),
    "sick": Entry(
        "SICK's trial pairs, with CCG derivations: 0 entailment, 1 neutral, 2 contradiction",
        "Marelli et al., A SICK cure for the evaluation of compositional distributional semantic models, "
        "LREC 2014; derivations: Abzianidze, LangPro: Natural Language Theorem Prover, EMNLP 2017",
        "CC BY-NC-SA 3.0, non-commercial",
        corpora.sick,
        _sources(
            _github("kovvalsky/LangPro", "1466ff2db282d6f0ecd4e2c58074b44b4087b251"),
            pairs=(
                "SICK_dataset/SICK_trial.txt",
                "5a88cfb62f8c6bd2a3cce0f2421ba2cb8c2be5ab4a800f6f01e2c64aafb7db56",
            ),
            trees=(
                "results/starSEM_2020/ccg_sen/SICK_trial.depccg.trihf.sep.json",
                "516eab2507cfe94c67b3bcf300d997ff7366bec6468ef3418ced75a71fd1913c",
            ),
        ),
    ),
    "stories": Entry(
        "Generated here: stories of 2 to 8 people, with a question whether two of them face the same way",
        "The task: Duneau et al., Scalable and interpretable quantum natural language processing, 2024",
        "as qtn",
        story_splits,
        {},
    ),
}


def look_up(name: str) -> Entry:
    if name not in CATALOGUE:
        raise ValueError(f"no data set is called {name!r:.60}; choose among {', '.join(CATALOGUE)}")
    return CATALOGUE[name]
