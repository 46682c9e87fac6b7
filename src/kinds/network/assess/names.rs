//! The shapes of the names that the controllers generate. A name cannot be changed, so it shows who made its resource.
//!
//! Any other name shows nothing, since an annotation can set it.

/// How many hex digits end a name that the AWS Load Balancer Controller or EKS Auto Mode generates.
const HASH_DIGITS: usize = 10;
/// An NLB in front of an ALB has this many characters of the ALB's name, and then `-nlb`.
const FRONT_NLB_STEM: usize = 28;
/// The cloud provider's names are `a` and this many hex digits of the Service's id.
const SERVICE_ID_DIGITS: usize = 31;

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn last_part(name: &str) -> &str {
    name.rsplit('-').next().unwrap_or_default()
}

/// Whether a name has the shape `k8s-…-HASH`.
pub fn is_generated(name: &str) -> bool {
    name.starts_with("k8s-") && is_hex(last_part(name), HASH_DIGITS)
}

/// Whether a load balancer's name has that shape, or another that a controller gives only to load balancers.
pub fn is_generated_for_a_balancer(name: &str) -> bool {
    let is_the_cloud_providers = name.strip_prefix('a').is_some_and(|id| is_hex(id, SERVICE_ID_DIGITS));
    is_generated(name) || is_of_a_front_nlb(name) || is_of_version_1(name) || is_the_cloud_providers
}

fn is_of_a_front_nlb(name: &str) -> bool {
    let Some(stem) = name.strip_suffix("-nlb") else { return false };
    // A name has at most 32 characters, so the cut takes at most four of the hash's digits.
    let has_a_cut_hash = (HASH_DIGITS - 4..HASH_DIGITS).any(|digits| is_hex(last_part(stem), digits));
    is_generated(stem) || (stem.len() == FRONT_NLB_STEM && stem.starts_with("k8s-") && has_a_cut_hash)
}

/// Version 1 of the controller starts a name with eight hex digits, and ends it with four.
fn is_of_version_1(name: &str) -> bool {
    let parts: Vec<&str> = name.split('-').collect();
    matches!(parts[..], [first, _, .., last] if is_hex(first, 8) && is_hex(last, 4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_controllers_shape_is_known_and_a_persons_names_are_not() {
        for (name, expected) in [
            ("k8s-shop-web-0a1b2c3d4e", true),
            ("k8s-shopgroup-0a1b2c3d4e", true),
            ("k8s-shop-web-0a1b2c3d4e-nlb", true),
            ("k8s-checkout-frontend-0a1b2c-nlb", true),
            ("0a1b2c3d-shop-web-9f8e", true),
            ("a0123456789abcdef0123456789abcde", true),
            ("edge", false),
            ("k8s-edge", false),
            ("k8s-shop-web-0a1b2c3d4", false),
            ("k8s-shop-web-0A1B2C3D4E", false),
            ("k8s-shop-facade-nlb", false),
            ("shop-web-0a1b2c3d4e", false),
            ("edge-shop-2024", false),
            ("abc", false),
        ] {
            assert_eq!(is_generated_for_a_balancer(name), expected, "{name}");
        }
    }
}
