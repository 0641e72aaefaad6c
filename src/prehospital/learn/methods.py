"""Every learner, by the `method` of its settings."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from prehospital.learn.autoscore import AutoScore, learn_autoscore
from prehospital.learn.gam import Gam, learn_gam
from prehospital.learn.joint import Joint, learn_joint
from prehospital.learn.learned import Learned, Material
from prehospital.learn.networks import NeuralNetwork, learn_network
from prehospital.learn.screening import weaker_candidates


def _joint_by_default(settings: object) -> object:
    return {"method": "joint"} | settings if isinstance(settings, dict) else settings


AnyDerivation = Annotated[
    Joint | AutoScore | Gam | NeuralNetwork, Field(discriminator="method"), BeforeValidator(_joint_by_default)
]


def learn(settings: AnyDerivation, material: Material) -> Learned:
    if isinstance(settings, NeuralNetwork):
        return learn_network(settings, material)
    spared = {"site", *settings.mentioned(but=["predictors", "not_measured"])}
    optional = [name for name in settings.candidates if name not in spared]
    weaker = weaker_candidates(optional, material.training, settings.not_measured)
    learned = _learn_card(settings.renamed(dict.fromkeys(weaker)), material)
    if weaker:
        total = len(settings.candidates)
        note = f"Of {total} candidates, the {total - len(weaker)} strongest on their own were searched."
        learned.notes.insert(0, note)
    return learned


def _learn_card(settings: Joint | AutoScore | Gam, material: Material) -> Learned:
    match settings:
        case Joint():
            return learn_joint(settings, material)
        case AutoScore():
            return learn_autoscore(settings, material)
        case Gam():
            return learn_gam(settings, material)
