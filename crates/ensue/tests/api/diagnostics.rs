//! What the compiler finds, as a person reads it.

use ensue::Engine;

#[test]
fn every_mistake_is_shown_in_one_run() {
    let rules = "create schema Trade(symbol string, price double);
select 'é', prise from Trade#lenght(5);
select symbol * 2, prise from Trade;
select from Trade;
select * from Trades";
    assert_eq!(Engine::new().deploy("desk.epl", rules).unwrap_err().to_string() + "\n", include_str!("errors.txt"));
}

#[test]
fn a_warning_does_not_stop_a_deployment() {
    let rules = "create schema Ping(id int);\nselect * from pattern [every a=Ping -> Ping(id = a.id)]";
    assert_eq!(Engine::new().deploy("net.epl", rules).unwrap().to_string() + "\n", include_str!("warning.txt"));
}
