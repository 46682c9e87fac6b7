//! Which launch templates are the cluster's. Pure.

use crate::kinds::listed::{Details, Listed};
use crate::model::Kind;
use crate::model::claims::{AUTO_MODE_TAG, KARPENTER_CLUSTER_TAG};
use crate::model::kind::Family;
use crate::plan::Draft;

pub const NAME_PREFIX: &str = "karpenter.k8s.aws/";
/// Karpenter's older releases put the cluster's name after this.
pub const OLD_NAME_PREFIX: &str = "Karpenter-";

pub struct Template {
    pub is_managed_by_aws: bool,
}

impl Details for Template {
    const FAMILY: Family = Family::LaunchTemplate;
    const KIND: Kind = Kind::LaunchTemplate;

    /// It takes both the name and the tag: Auto Mode's templates have the tag, and anyone's can have the owned tag.
    fn add_to(draft: &mut Draft, templates: &[&Listed<Self>]) {
        let old_prefix = format!("{OLD_NAME_PREFIX}{}-", draft.sweep.cluster);
        for template in templates {
            let name = template.name.as_deref().unwrap_or_default();
            let is_karpenters = name.starts_with(NAME_PREFIX) || name.starts_with(&old_prefix);
            let tag = template.marks(draft.sweep).one_of(&[AUTO_MODE_TAG, KARPENTER_CLUSTER_TAG]);
            let mut case = template.case(tag.filter(|_| is_karpenters));
            if template.details.is_managed_by_aws {
                case.item.keep("an AWS service manages it");
            }
            case.add_to(draft);
        }
    }
}
