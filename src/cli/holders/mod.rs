//! What holds a VPC or one of its parts, whoever's it is. `explain`, `plan ID` and `clean ID` all start from this.

pub mod read;
pub mod tree;
pub mod verdict;

use std::fmt;

use crate::model::names::is_ec2_id;

/// The resource that could not be deleted.
#[derive(Clone, PartialEq)]
pub struct Subject {
    pub kind: SubjectKind,
    pub id: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SubjectKind {
    Vpc,
    Subnet,
    SecurityGroup,
    NetworkInterface,
    InternetGateway,
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let noun = match self.kind {
            SubjectKind::Vpc => "VPC",
            SubjectKind::Subnet => "subnet",
            SubjectKind::SecurityGroup => "security group",
            SubjectKind::NetworkInterface => "network interface",
            SubjectKind::InternetGateway => "internet gateway",
        };
        write!(formatter, "{noun} {}", self.id)
    }
}

impl Subject {
    pub fn vpc(id: &str) -> Self {
        Self { kind: SubjectKind::Vpc, id: id.into() }
    }

    /// Takes an id as it comes out of an error message: perhaps in brackets or quotes, or at the end of an ARN.
    pub fn parse(text: &str) -> Result<Self, String> {
        let last_part = text.rsplit('/').next().unwrap_or_default();
        let id = last_part.trim_matches(|c: char| !c.is_ascii_alphanumeric()).to_ascii_lowercase();
        let kinds = [
            ("vpc", SubjectKind::Vpc),
            ("subnet", SubjectKind::Subnet),
            ("sg", SubjectKind::SecurityGroup),
            ("eni", SubjectKind::NetworkInterface),
            ("igw", SubjectKind::InternetGateway),
        ];
        match kinds.into_iter().find(|(prefix, _)| is_ec2_id(&id, prefix)) {
            Some((_, kind)) => Ok(Self { kind, id }),
            None => Err("expected an id that starts with vpc-, subnet-, sg-, eni- or igw-".into()),
        }
    }
}
