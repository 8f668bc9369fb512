# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Start here
#
# Can a machine find both the variables of a physical theory and their equation, from measurements
# alone? Li, Gu and Wu ([arXiv:2412.12161](https://arxiv.org/abs/2412.12161)) say that three small
# neural networks can. These notebooks build their method, test each of their claims, and then go on
# to write the equations down, for their systems and for your own data.
#
# **To learn the method, open [01 The method](01_method.ipynb). To analyse a file of your own, go
# straight to [10 Your data](10_your_data.ipynb).**
#
# ## What the project found
#
# - **The networks count the variables correctly:** two for Copernicus, Newton and Schrödinger, and
#   four for Pauli, as in the paper.
# - **The paper's recipe meets its Table 1 for Copernicus, and misses the rest,** under every reading
#   that we tried. For Schrödinger the paper's error $R_h$ is 0.01, and ours is <!--cases.schrodinger.recipes.paper.r_h-->0.025<!--/-->. The networks
#   predict well, but often in curved coordinates that no physicist would recognise.
# - **One improved recipe meets it all,** there with <!--cases.schrodinger.recipes.improved.r_h-->1.5e-05<!--/-->. It prefers a linear field or a linear
#   decoder, if the validation data allow one.
# - **A search over equations needs no networks.** From the same observations it writes
#   down Copernicus's circles, Newton's inverse square, and the equations of Schrödinger, Pauli and
#   Dirac. Where the data do not settle the law, it says so; [notebook 11](11_robustness.ipynb) shows how far to trust it.
#
# ## Contents
#
# | Notebook | Its question |
# | --- | --- |
# | [01 The method](01_method.ipynb) | How do the networks work, and how does the law search? |
# | [02 Copernicus](02_copernicus.ipynb) | Would a machine put the Sun in the middle? |
# | [03 Newton](03_newton.ipynb) | Can distances alone reveal the law of gravity? |
# | [04 Schrödinger](04_schrodinger.ipynb) | Is there a wave behind the density? |
# | [05 Pauli](05_pauli.ipynb) | Can spin be found in a single stripe? |
# | [06 Second order](06_second_order.ipynb) | Can the concepts be told apart? |
# | [07 Table 1](07_table1.ipynb) | How much of the paper is reproduced? |
# | [08 Dirac](08_dirac.ipynb) | Can a density give away a spinor, and a mass? |
# | [09 The real sky](09_real_sky.ipynb) | Do two longitudes lead to Kepler's laws and the inverse square? |
# | [10 Your data](10_your_data.ipynb) | Which equation does your own recording obey? |
# | [11 Robustness](11_robustness.ipynb) | How much noise is too much, and when is a stated law wrong? |
# | [12 Hidden variables](12_hidden_variables.ipynb) | Can one variable reveal the others, in Lorenz's system and in a real circuit? |
#
# Notebooks 02 to 07 reproduce the paper; those after them go beyond it.
#
# ## Run times
#
# Every notebook comes with its outputs, so you can just read. To run one, choose *Run → Run All
# Cells*. Notebooks 02 to 08 then load trained networks, unless you change a parameter in their first cell.
#
# | To run | Takes, on <!--bench_notebooks.machine-->2 cores of x86_64 (znver3)<!--/--> |
# | --- | --- |
# | Any one notebook, as it is | At most <!--bench_notebooks.slowest:.0f-->38<!--/--> seconds |
# | The first training, and the first law search | Up to a minute more each, once, to compile |
# | A notebook with a parameter changed | A few minutes, for a shortened training |
# | `./run_all.sh`, in a terminal | <!--bench_profiles.standard:.0f-->6<!--/--> minutes, for that in every notebook |
# | `./run_all.sh --profile paper` | <!--minutes:.0f-->107<!--/--> minutes of training, shared among the cores |
#
# [Running the notebooks](../docs/running.md) has the commands and their options.
#
# ## Glossary
#
# | Word | Meaning |
# | --- | --- |
# | Trajectory | One run of an experiment: the observations $x$ at a series of times |
# | Control | A known input that drives the system, such as a potential $V$ |
# | Concept, or latent | One variable $h_j$ of the state that a model invents |
# | Encoder, field, decoder | The three networks: from $x$ to the first state, from a state to its rate of change, and from a state back to $x$ |
# | Training, validation and test data | Separate trajectories: to fit a model, to choose among models, and to score the chosen one |
# | Ablation | Training with one latent, then two, and so on, to see how many are needed |
# | Mixture | A linear combination of the true variables, plus a constant; also called an affine map |
# | $R_h$, $R_f$ | The paper's errors: how far the latents, and the field, are from mixtures, moment by moment |
# | Strict error | Our harder test: one mixture must serve at all moments |
# | Recipe | A set of training settings: *the paper's*, or our *improved* one |
# | Reading | One set of answers to the questions that the paper leaves open |
# | Start | One random initialisation of the networks |
# | Profile | How long a run trains: `smoke`, `standard` or `paper`; `reference` loads the published networks |
# | Law | An equation in closed form that fits the data, and that no rival comes close to |
# | Verdict | What a law search concludes: *law*, *ambiguous*, *approximation* or *none* |
#
# [01 The method →](01_method.ipynb)
