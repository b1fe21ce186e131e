//! Each version has a client of its own, with types that are alike but unrelated. This is all that knows them.

/// What reads the same for both.
macro_rules! adapter {
    () => {
        pub fn start(
            broker: &Broker,
            session: &Session,
            runtime: &tokio::runtime::Runtime,
            teller: Teller,
        ) -> Outcome<Box<dyn Client>> {
            let address = (broker.host.clone(), broker.port);
            let mut options = MqttOptions::new(session.client_id.clone(), address.clone());
            options.set_socket_connector(move |_, _| connect(address.clone()));
            options.set_keep_alive(broker.keep_alive_seconds.get()).set_ack_mode(AckMode::Manual);
            options.set_read_batch_size(128).set_max_request_batch(64);
            if let Some(tls) = &broker.tls {
                options.set_transport(Transport::tls_with_config(TlsConfiguration::Rustls(tls.clone())));
            }
            match (&broker.username, &broker.password) {
                (Some(name), Some(password)) => options.set_credentials(name.reveal(), password.reveal().to_owned()),
                (Some(name), None) => options.set_username(name.reveal()),
                (None, _) => &mut options,
            };
            configure(&mut options, session);
            let (client, mut events) = AsyncClient::builder(options).unbounded().try_build()?;
            runtime.spawn(async move {
                loop {
                    let heard = match events.poll().await {
                        Ok(Event::Incoming(Packet::Publish(publish))) => Ok(Heard::Message(Message {
                            packet_id: (publish.qos != QoS::AtMostOnce).then_some(publish.pkid),
                            is_resent: publish.dup,
                            is_retained: publish.retain,
                            topic: publish.topic,
                            payload: publish.payload,
                        })),
                        Ok(Event::Incoming(Packet::SubAck(answer))) => match &answer.return_codes[..] {
                            [SubscribeReasonCode::Success(QoS::AtLeastOnce)] => Ok(Heard::Subscribed),
                            codes => Err(Trouble::new(format!("the broker refuses to subscribe at QoS 1: {codes:?}"))),
                        },
                        Ok(Event::Incoming(Packet::ConnAck(answer))) => {
                            welcome(answer, &mut events).map(Heard::Welcome)
                        }
                        Ok(Event::Incoming(Packet::PubAck(answer))) => Ok(Heard::Receipt(receipt(answer))),
                        Ok(_) => continue,
                        Err(why) => return teller.tell(Err(why.into())).await,
                    };
                    teller.tell(heard).await;
                }
            });
            Ok(Box::new(client))
        }

        impl Client for AsyncClient {
            fn subscribe(&self, filter: &str) -> Outcome {
                self.try_subscribe_many([subscription(filter)]).map_err(unsent)
            }

            fn unsubscribe(&self, filter: &str) -> Outcome {
                self.try_unsubscribe(filter).map_err(unsent)
            }

            fn acknowledge(&self, packet_id: u16) -> Outcome {
                self.try_manual_ack(ManualAck::PubAck(acknowledgement(packet_id))).map_err(unsent)
            }

            fn publish(&self, Letter { topic, payload, id }: Letter, is_retained: bool) -> Outcome {
                let options = with_id(PublishOptions::new(QoS::AtLeastOnce).retain(is_retained), id);
                self.try_publish(topic, payload, options).map_err(unsent)
            }
        }

        /// Topics are checked beforehand and the queue has no bound, so there is only one reason.
        fn unsent(_: ClientError) -> Trouble {
            Trouble::new("the connection to the broker broke off")
        }
    };
}

pub mod v4 {
    use rumqttc_v4::*;

    use crate::mqtt::link::{Client, Heard, Letter, Message, Session, Teller, Welcome, connect};
    use crate::mqtt::{Broker, MOST_PACKET_BYTES};
    use crate::{Outcome, Trouble};

    adapter!();

    fn configure(options: &mut MqttOptions, session: &Session) {
        options.set_clean_session(session.expiry_seconds.is_none()).set_inflight(session.most_requests);
        // A packet that the client refused would come again on every connection.
        options.set_max_packet_size(MOST_PACKET_BYTES, MOST_PACKET_BYTES);
    }

    fn welcome(answer: ConnAck, _: &mut EventLoop) -> Outcome<Welcome> {
        Ok(Welcome { has_session: answer.session_present, can_retain: true, most_packet_bytes: None })
    }

    fn subscription(filter: &str) -> SubscribeFilterInput {
        SubscribeFilterInput::new(filter, QoS::AtLeastOnce)
    }

    fn acknowledgement(packet_id: u16) -> PubAck {
        PubAck::new(packet_id)
    }

    fn with_id(options: PublishOptions, _: String) -> PublishOptions {
        options
    }

    fn receipt(_: PubAck) -> Outcome {
        Ok(())
    }
}

pub mod v5 {
    use std::pin::Pin;

    use rumqttc_v5::*;

    use crate::mqtt::link::{Client, Heard, Letter, Message, Session, Teller, Welcome, connect};
    use crate::mqtt::{Broker, WINDOW};
    use crate::{Outcome, Trouble};

    adapter!();

    fn configure(options: &mut MqttOptions, session: &Session) {
        options.set_clean_start(session.expiry_seconds.is_none()).set_session_expiry_interval(session.expiry_seconds);
        options.set_receive_maximum(Some(WINDOW)).set_outgoing_inflight_upper_limit(session.most_requests);
        // A broker discards, without a word, what is over a limit that it has been told of.
        options.set_unlimited_incoming_packet_size();
        options.set_session_store(NothingInFlight(PersistedSession {
            format_version: 1,
            client_id: session.client_id.clone(),
            clean_start: false,
            session_expiry_interval: session.expiry_seconds,
            outgoing_inflight_upper_limit: Some(session.most_requests),
            ack_mode: PersistedAckMode::Manual,
            last_pkid: 0,
            last_puback: 0,
            replay: Vec::new(),
            incoming_qos2: Vec::new(),
        }));
    }

    fn welcome(answer: ConnAck, events: &mut EventLoop) -> Outcome<Welcome> {
        // Or the session would be saved with every acknowledgement.
        events.options.clear_session_store();
        let limits = answer.properties.as_ref();
        if limits.is_some_and(|limits| limits.max_qos == Some(0)) {
            return Err(Trouble::new("it does not offer QoS 1"));
        }
        Ok(Welcome {
            has_session: answer.session_present,
            can_retain: limits.is_none_or(|limits| limits.retain_available != Some(0)),
            most_packet_bytes: limits.and_then(|limits| limits.max_packet_size),
        })
    }

    fn subscription(filter: &str) -> SubscribeFilterInput {
        SubscribeFilterInput::new(filter, QoS::AtLeastOnce).retain_forward_rule(RetainForwardRule::Never)
    }

    fn acknowledgement(packet_id: u16) -> PubAck {
        PubAck::new(packet_id, None)
    }

    fn with_id(options: PublishOptions, id: String) -> PublishOptions {
        options.properties(PublishProperties { user_properties: vec![("id".to_owned(), id)], ..Default::default() })
    }

    fn receipt(PubAck { reason, .. }: PubAck) -> Outcome {
        let refusal = || format!("the broker refuses a message: {reason:?}");
        match reason {
            PubAckReason::Success | PubAckReason::NoMatchingSubscribers => Ok(()),
            PubAckReason::TopicNameInvalid | PubAckReason::PayloadFormatInvalid => Err(Trouble::of_a_row(refusal())),
            _ => Err(Trouble::new(refusal())),
        }
    }

    /// The client resumes a session only if it is given our half of it. For a subscriber at QoS 1, that is empty.
    #[derive(Debug)]
    struct NothingInFlight(PersistedSession);

    type Stored<'a, T> = Pin<Box<dyn Future<Output = Result<T, SessionStoreError>> + Send + 'a>>;

    impl SessionStore for NothingInFlight {
        fn load<'a>(&'a self, _: &'a SessionStoreKey) -> Stored<'a, Option<PersistedSession>> {
            Box::pin(async { Ok(Some(self.0.clone())) })
        }

        fn save<'a>(&'a self, _: &'a SessionStoreKey, _: &'a PersistedSession) -> Stored<'a, ()> {
            Box::pin(async { Ok(()) })
        }

        fn clear<'a>(&'a self, _: &'a SessionStoreKey) -> Stored<'a, ()> {
            Box::pin(async { Ok(()) })
        }
    }
}
