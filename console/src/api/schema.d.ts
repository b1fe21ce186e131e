// Made by `npm run types`.

export interface paths {
    "/health": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Whether the server is ready
         * @description It does not answer until it has recovered.
         */
        get: operations["health"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/login": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Exchange a code for its token
         * @description Give it as `Authorization: Bearer CODE`.
         */
        post: operations["login"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/metrics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get metrics for Prometheus */
        get: operations["metrics"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/openapi.json": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** This document */
        get: operations["document"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/acknowledgements/{stream}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List a stream's acknowledgements */
        get: operations["acknowledgements"];
        put?: never;
        /**
         * Acknowledge rows
         * @description A row that has been acknowledged already stays under the first name.
         */
        post: operations["acknowledge"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/backup": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Download a backup
         * @description It has all that was acknowledged before the call. `ensue restore` unpacks it.
         */
        get: operations["backup"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/blocks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List the blocks
         * @description They are the built-in ones, those of the server's catalogues, and those that deployed modules create.
         */
        get: operations["blocks"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/causes/{stream}/{seq}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get the events that a published row derives from */
        get: operations["causes"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/checkpoints": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Write a checkpoint now */
        post: operations["checkpoint"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/clock": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Move the clock
         * @description On occurrence time, says that a source will send nothing earlier than a time.
         */
        post: operations["promise"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/dashboards": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the dashboards */
        get: operations["dashboards"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/dashboards/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get a dashboard */
        get: operations["dashboard"];
        /** Save a dashboard */
        put: operations["save_dashboard"];
        post?: never;
        /** Remove a dashboard */
        delete: operations["remove_dashboard"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Send events of several types
         * @description Each record names its type in a field. With the content type `text/x-apama-events`, the body is event text, whose
         *     events take effect at once.
         */
        post: operations["send_mixed"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/events/{type}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Send events of one type
         * @description The body is JSON Lines or a JSON array, or a table if its content type is `text/csv`. For a view, an array on one line
         *     is a block of changes.
         */
        post: operations["send"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/explanations/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Learn what each rule does with an event
         * @description The rules run as they are now, apart, on up to 500,000 retained events before it and as many after.
         */
        get: operations["explanation"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/explorations": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Explore a file
         * @description The body is any table, JSON, Parquet or Arrow file that `ensue run` reads. Its schema is inferred, and no rule sees it.
         *     Parquet and Arrow need the right `admin`, since a small file of those can expand to fill the memory.
         */
        post: operations["explore_file"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/explorations/streams/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Explore the latest rows of a stream
         * @description Rows that were removed or deleted are left out.
         */
        post: operations["explore_stream"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/explorations/types/{type}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Explore the latest events of a type
         * @description They are taken from the retained log.
         */
        post: operations["explore_type"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/explorations/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Close an exploration */
        delete: operations["close_exploration"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/explorations/{id}/facets": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Count each field's values in a selection */
        post: operations["facets"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/explorations/{id}/rows": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get a page of an exploration's rows
         * @description They are in time order, and can be sent as events. A page has about 512 KiB, and is empty past the last row.
         */
        get: operations["explored_rows"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/explorations/{id}/successions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Find which events follow which for a key, in a selection */
        post: operations["successions"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/history": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the latest events in the retained log */
        get: operations["history"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/language/check": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Find the mistakes in rules
         * @description They are checked against what is deployed, and nothing is changed.
         */
        post: operations["check"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/language/complete": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * List what can be written at a place
         * @description The text need not parse.
         */
        post: operations["complete"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/language/hover": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Describe the name at a place */
        post: operations["hover"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/logins": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Get a code that signs a browser in with this token
         * @description It works once, for 15 minutes.
         */
        post: operations["make_login"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/models/read": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Read rules as a model
         * @description Any EPL that parses is one, whether or not it compiles.
         */
        post: operations["read_model"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/models/write": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Write a model as rules
         * @description It need not be finished. Names and values are quoted, so any text is safe in them.
         */
        post: operations["write_model"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/modules": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the modules */
        get: operations["modules"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/modules/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get a module, with its text */
        get: operations["module"];
        /**
         * Deploy or replace a module
         * @description The body is EPL or monitors. A replacement is atomic, and keeps the state of every part that has not changed. If state
         *     would be lost, it is refused with `would-discard` unless `discard` is given.
         */
        put: operations["deploy"];
        post?: never;
        /**
         * Remove a module and its state
         * @description The rows that it has published can still be read.
         */
        delete: operations["undeploy"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/modules/{name}/preview": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Preview rules
         * @description They run apart for up to two seconds, on recent events or on a sample, and change nothing.
         */
        post: operations["preview"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/modules/{name}/trial": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Try rules on the retained log
         * @description They run apart, beside the other modules as those are now, and change nothing.
         */
        post: operations["try_out"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/network": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get what each statement reads and writes */
        get: operations["network"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/query": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Run a fire-and-forget query
         * @description It reads named windows, tables and views. An insert, an update or a delete needs the right `admin`.
         */
        post: operations["query"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/saved-models": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the saved models */
        get: operations["saved_models"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/saved-models/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get a saved model */
        get: operations["saved_model"];
        /**
         * Save a model
         * @description The body is its rule text, which need not compile yet. Saving does not deploy it.
         */
        put: operations["save_model"];
        post?: never;
        /**
         * Remove a saved model
         * @description A module that was deployed from it stays.
         */
        delete: operations["remove_model"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/session": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get the token's rights, and the console's settings */
        get: operations["session"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sources/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Stop waiting for a source
         * @description When the last is closed, every event that waits is released. A source opens again when it next sends.
         */
        delete: operations["close_source"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/statements": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the statements, with their figures */
        get: operations["statements"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/statements/{name}/rows": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get a statement's present result
         * @description That is what its window holds, or what its aggregates are now. It goes by the name of its stream.
         */
        get: operations["rows"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/status": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get the server's status */
        get: operations["status"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/streams": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the streams */
        get: operations["streams"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/streams/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Subscribe to a stream
         * @description The reply is JSON Lines, and goes on until the client leaves. With `Accept: text/event-stream` each line is an event
         *     whose id is its `seq`, and `Last-Event-ID` resumes. As a WebSocket, each line is a text message.
         */
        get: operations["subscribe"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/tickets": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Get a ticket for a browser
         * @description For a minute, it opens subscriptions as the parameter `ticket`, and does nothing else.
         */
        post: operations["ticket"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/tokens": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the tokens */
        get: operations["tokens"];
        put?: never;
        /** Make a token */
        post: operations["create_token"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/tokens/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Revoke a token
         * @description Its tickets and subscriptions end too.
         */
        delete: operations["revoke_token"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/types": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the types that accept events */
        get: operations["types"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** @description `received` is the sum of the others. */
        Accounts: {
            /** Format: u-int64 */
            late: number;
            /** Format: u-int64 */
            processed: number;
            /** Format: u-int64 */
            received: number;
            /** Format: u-int64 */
            rejected: number;
            /** Format: u-int64 */
            waiting: number;
        };
        Acknowledgement: {
            /** @description By the wall clock, in milliseconds since 1970. */
            at: components["schemas"]["i64"];
            /** @description The token's name. */
            by: string;
            /** Format: u-int64 */
            first: number;
            /** Format: u-int64 */
            last: number;
        };
        Acknowledgements: {
            /** @description In order of their rows. */
            acknowledgements: components["schemas"]["Acknowledgement"][];
        };
        /** @description The numbers of a run of rows. */
        Acknowledging: {
            /** Format: u-int64 */
            first: number;
            /** Format: u-int64 */
            last: number;
        };
        Bar: {
            /** Format: u-int32 */
            count: number;
            interval: components["schemas"]["Interval"];
            /** Format: u-int32 */
            total: number;
        };
        /** @description A reusable rule. */
        Block: {
            /** @description The name of the file or the module that creates it. */
            catalogue: string;
            description: string;
            inputs: components["schemas"]["BlockInput"][];
            name: string;
            /** @description The first has the name of the instance, and another is `INSTANCE.OUTPUT`. */
            outputs: components["schemas"]["BlockOutput"][];
            parameters: components["schemas"]["BlockSlot"][];
            summary: string;
            /** @description Its definition. */
            text: string;
        };
        BlockInput: {
            description: string;
            fields: components["schemas"]["BlockSlot"][];
            name: string;
        };
        BlockOutput: {
            description: string;
            name: string;
        };
        /** @description What an argument fills. */
        BlockSlot: {
            /** @description In EPL. */
            default?: string | null;
            description: string;
            name: string;
            type: string;
        };
        Blocks: {
            blocks: components["schemas"]["Block"][];
        };
        Checked: {
            diagnostics: components["schemas"]["Finding"][];
            /** @description `epl` or `monitor`. */
            language: string;
            /** @description Every stream, window, table and view that the text can read, its own included as far as it compiles. */
            streams: components["schemas"]["KnownStream"][];
        };
        Completion: {
            /** @description Its type, or how it is called. */
            detail: string;
            help?: string | null;
            /** @description The label as it must be written. */
            insert: string;
            /**
             * @description `keyword`, `field`, `variable`, `stream`, `type`, `function`, `method`, `window`, `block`, `argument` or
             *     `annotation`.
             */
            kind: string;
            label: string;
        };
        Completions: {
            /** @description Where the word is that an option would replace. */
            from: number;
            /** @description The most relevant come first. They need not resemble the word. */
            options: components["schemas"]["Completion"][];
            to: number;
        };
        /** @description How a source or a sink is doing. */
        Connector: {
            /**
             * Format: u-int64
             * @description Messages read or rows written, since the server started.
             */
            count: number;
            /** Format: u-int64 */
            errors: number;
            kind: string;
            /**
             * Format: u-int64
             * @description What it has yet to read or write, if that is known: messages or rows, and for a followed file bytes.
             */
            lag?: number | null;
            last_error?: string | null;
            last_error_at?: components["schemas"]["i64"] | null;
            name: string;
            /** @description `source` or `sink`. */
            role: string;
            /** @enum {string} */
            state: "starting" | "running" | "retrying" | "ended";
        };
        Dashboard: {
            title: string;
            /** @description They flow in order over a grid of 12 columns. */
            widgets: components["schemas"]["Widget"][];
        };
        Deployed: {
            dry_run: boolean;
            /** @description Those that it had, and that have no statement in the new rules. */
            ended_streams: string[];
            filled_since?: components["schemas"]["i64"] | null;
            module: string;
            parts: components["schemas"]["Part"][];
            /** @description There was a module of that name. */
            replaces: boolean;
            /** @description Those of the module, and of the modules that use it. */
            streams: string[];
            warnings: components["schemas"]["Diagnostic"][];
            /** @description The warnings, each with its line, for a person. */
            warnings_text: string;
        };
        /** @description What the compiler says of a place in a module. */
        Diagnostic: {
            code: string;
            /** @description From 1, in characters. */
            column: number;
            end: number;
            help?: string | null;
            /** @description From 1. */
            line: number;
            message: string;
            module: string;
            /** @description `error` or `warning`. */
            severity: string;
            /** @description In bytes from the start of the text, as is `end`. */
            start: number;
        };
        /** @description `where` is an EPL condition on the stream's rows. The other strings name its columns. */
        Display: {
            /** @enum {string} */
            kind: "figure";
            stream: string;
            unit?: string | null;
            value: string;
            where?: string | null;
        } | {
            by?: string | null;
            /** @enum {string} */
            kind: "series";
            /** Format: double */
            minutes?: number | null;
            stream: string;
            values: string[];
            where?: string | null;
        } | {
            /** @enum {string} */
            kind: "bars";
            label: string;
            stream: string;
            value: string;
            where?: string | null;
        } | {
            columns?: string[] | null;
            descending?: boolean | null;
            key?: string[] | null;
            /** @enum {string} */
            kind: "table";
            sort?: string | null;
            stream: string;
            where?: string | null;
        } | {
            columns?: string[] | null;
            /** @enum {string} */
            kind: "alerts";
            stream: string;
            where?: string | null;
        } | {
            colour?: string | null;
            heading?: string | null;
            key: string;
            /** @enum {string} */
            kind: "map";
            label?: string | null;
            latitude: string;
            longitude: string;
            stream: string;
            where?: string | null;
        } | {
            /** @enum {string} */
            kind: "form";
            type: string;
        };
        /** @description Rules that are being written. */
        Draft: {
            /** @description The name that they would be deployed under. The module that has it now is left out. */
            module?: string;
            text: string;
        };
        DraftPlace: {
            /** @description In UTF-16 units from the start of the text, as are all places here. */
            at: number;
            /** @description The name that they would be deployed under. The module that has it now is left out. */
            module?: string;
            text: string;
        };
        Explanation: {
            /** @description Why it was kept from the rules, if it was. */
            diversion?: string | null;
            event: components["schemas"]["InputEvent"];
            /**
             * Format: u-int64
             * @description The id of the first event that the rules were run on. They knew nothing of earlier ones.
             */
            first_id: number;
            /** Format: u-int64 */
            last_id: number;
            /** @description For each rule that it reached, in order of deployment. */
            verdicts: components["schemas"]["Verdict"][];
        };
        Exploration: {
            /** @description There were more rows than were taken. */
            cut: boolean;
            /** @description Of a file: the `create schema` statements for it. */
            declarations?: string | null;
            end?: components["schemas"]["i64"] | null;
            fields: components["schemas"]["ExploredField"][];
            /** @description It lasts until it is closed, the server stops, or others need its room. */
            id: string;
            /** @description The first few reasons, and what else there is to say of how it was read. */
            notes: string[];
            /** @description The records that could not be read. */
            rejected: number;
            rows: number;
            /** @description What a rule would select these from, as EPL spells it. Null for rows that no rule can read. */
            source?: string | null;
            start?: components["schemas"]["i64"] | null;
            /** @description Of a file: the field that gives the rows' times. */
            time_field?: string | null;
        };
        ExploredField: {
            /** @description Null is not among them. */
            distinct: number;
            kind: components["schemas"]["FieldKind"];
            name: string;
            /** Format: u-int32 */
            nulls: number;
            /** @description As EPL spells it. */
            spelling: string;
            type: string;
        };
        Facet: {
            bars: components["schemas"]["Bar"][];
            /** @description How many different values there are to list. */
            distinct: number;
            field: string;
            /** @description The most frequent, and those that are chosen. */
            values: components["schemas"]["ValueCount"][];
        };
        Facets: {
            /** @description One for each field. */
            facets: components["schemas"]["Facet"][];
            /** @description The rows of each period, whatever the `span`. */
            rates: components["schemas"]["Bar"][];
            /** @description The latest 100 rows that are selected, the latest first. */
            sample: {
                [key: string]: unknown;
            }[];
            /** @description How many rows the selection leaves. */
            selected: number;
        };
        Field: {
            name: string;
            type: string;
        };
        FieldFilter: {
            /** @description Any of these, written as the facet gives them. */
            values: (string | null)[];
        } | {
            range: components["schemas"]["Interval"];
        };
        /**
         * @description `text`, `flag` and `whole` are filtered by values, and `whole`, `number` and `time` by a range.
         * @enum {string}
         */
        FieldKind: "text" | "flag" | "whole" | "number" | "time" | "other";
        /** @description An error or a warning. */
        Finding: {
            code: string;
            column: number;
            from: number;
            help?: string | null;
            /** @description From 1, as is `column`. */
            line: number;
            message: string;
            /** @description `error` or `warning`. */
            severity: string;
            to: number;
        };
        Fired: {
            row: {
                [key: string]: unknown;
            };
            time: components["schemas"]["i64"];
        };
        /** @description A statement feeds those that read what it writes or declares. `/v1/statements` has its figures. */
        Flow: {
            declares?: string | null;
            /** @description `select`, `pattern`, `join`, `window`, `table`, `view`, `variable`, `context`, `trigger`, `update` or `monitor`. */
            kind: string;
            /** @description Where it starts in its module, from 1. */
            line: number;
            module: string;
            name: string;
            /** @description Whether it has an `@name`. */
            named: boolean;
            /** @description Event types, named windows, tables, views, variables and contexts. */
            reads: string[];
            text: string;
            writes: string[];
        };
        History: {
            /** @description The latest first. */
            events: components["schemas"]["InputEvent"][];
        };
        Hover: {
            from: number;
            help?: string | null;
            title: string;
            to: number;
        };
        Hovered: {
            hover?: components["schemas"]["Hover"] | null;
        };
        InputEvent: {
            /** Format: u-int64 */
            id: number;
            row: {
                [key: string]: unknown;
            };
            /** @description Its own, or else when the server took it, in milliseconds since 1970. */
            time: components["schemas"]["i64"];
            /** @description Null for a record that could not be read, whose row has its `reason` and its `text`. */
            type?: string | null;
        };
        /** @description It includes `from` and not `to`. Null leaves an end open. */
        Interval: {
            /** Format: double */
            from?: number | null;
            /** Format: double */
            to?: number | null;
        };
        /** @enum {string} */
        Kind: "lossless" | "lossy" | "droppable" | "pulsed";
        KnownStream: {
            fields: components["schemas"]["Field"][];
            name: string;
        };
        /** @description A row, or a notice. */
        Line: {
            /**
             * Format: u-int64
             * @description How many there are, if that list is cut.
             */
            cause_count?: number | null;
            /** @description The ids of the events that it derives from, if the server tracks causes. */
            causes?: number[] | null;
            /** @description The rows of a `block`. */
            changes?: Record<string, unknown>[] | null;
            /**
             * Format: u-int64
             * @description Of the rows that were `skipped`.
             */
            count?: number | null;
            /** @description The kind of an `error`, which is the last line. */
            error?: string | null;
            message?: string | null;
            /** @description For a row: `insert`, `remove`, `update` or `delete`. For a notice: `synced`, `skipped`, `block`, `warning` or `error`. */
            op: string;
            row?: Record<string, unknown> | null;
            /**
             * Format: u-int64
             * @description To resume after this line, ask `from` one more. A view's present rows have none.
             */
            seq?: number | null;
            stream: string;
            /**
             * Format: int64
             * @description The clock's reading, in milliseconds since 1970.
             */
            time?: number | null;
            /** @description Of an event that a monitor sent. */
            type?: string | null;
        };
        Login: {
            /** @description The link is the server's address and `/#login=CODE`. */
            code: string;
            /** Format: u-int64 */
            expires_in_seconds: number;
        };
        /** @description A wire is the name of a stream: a source, a block for its first output, or `BLOCK.OUTPUT`. */
        Model: {
            after?: string;
            /** @description The text's other statements, which come before the blocks unless they use one. */
            before?: string;
            blocks: components["schemas"]["ModelBlock"][];
            sinks: components["schemas"]["ModelSink"][];
            sources: components["schemas"]["ModelSource"][];
        };
        ModelArgument: {
            /** @description The name of one of the input's. */
            field: string;
        } | {
            /** @description A number, a string, a boolean, or a list of those. */
            value: unknown;
        } | {
            /**
             * Format: double
             * @description A period.
             */
            seconds: number;
        } | {
            /** @description In EPL. */
            expression: string;
        };
        ModelBlock: {
            arguments: {
                [key: string]: components["schemas"]["ModelArgument"];
            };
            block: string;
            /** @description The wire of each input that has one. */
            inputs: {
                [key: string]: string;
            };
            name: string;
            /** @description The comment above it. */
            note?: string;
            position?: number[] | null;
        };
        /** @description Where a node's statement is, in UTF-16 units from the start of the text. */
        ModelPlace: {
            from: number;
            /** @description `block` or `sink`. */
            kind: string;
            name: string;
            to: number;
        };
        /** @description Publishes a wire's rows as the stream of that name. */
        ModelSink: {
            input?: string | null;
            name: string;
            /** @description The comment above it. */
            note?: string;
            position?: number[] | null;
        };
        ModelSource: {
            name: string;
            position?: number[] | null;
        };
        ModelText: {
            places: components["schemas"]["ModelPlace"][];
            text: string;
        };
        Module: {
            /** @description By the wall clock, in milliseconds since 1970. */
            deployed_at: components["schemas"]["i64"];
            name: string;
            /** @description The text, followed by the copies of blocks that it was deployed with. Left out where there are none. */
            pinned_text?: string | null;
            statements: string[];
            /** @description Why it has been stopped. Deploying it again starts it. */
            stopped?: string | null;
            /** @description Left out of a list. */
            text?: string | null;
        };
        Modules: {
            /** @description In order of deployment. */
            modules: components["schemas"]["Module"][];
        };
        Network: {
            /** @description In order of deployment, less those that only declare a type, an expression or an index. */
            statements: components["schemas"]["Flow"][];
        };
        /** @description What becomes of one part of a statement's state. */
        Part: {
            /** @description Whether state that exists now is lost. */
            discards: boolean;
            /** @description `kept`, `rebuilt` from other parts, `filled` from the log, `empty`, or `dropped`. */
            fate: string;
            module: string;
            /** @description Such as `window on Deposit`. */
            part: string;
            statement: string;
        };
        Preview: {
            /** @description False if time ran out first. */
            complete: boolean;
            /** Format: u-int64 */
            events: number;
            failures: string[];
            /** @description What deploying would do with the state that there is now. */
            parts: components["schemas"]["Part"][];
            since?: components["schemas"]["i64"] | null;
            stages: components["schemas"]["Stage"][];
        };
        Previewing: {
            /** @description The most rows to give of each stage, the latest. By default 20. */
            limit?: number | null;
            /** @description Use these events instead, in order of time. */
            sample?: components["schemas"]["SampleEvent"][] | null;
            since?: components["schemas"]["i64"] | null;
            text: string;
            until?: components["schemas"]["i64"] | null;
        };
        /** @description Why a request was refused. Nothing has been changed, unless its route says otherwise. */
        Problem: {
            diagnostics?: components["schemas"]["Diagnostic"][];
            /** @description A stable name for the kind of refusal, such as `rules` or `would-discard`. */
            error: string;
            /** @description For a person: the place and the cause. */
            message: string;
            parts?: components["schemas"]["Part"][];
        };
        Promise: {
            /** @description By default `http`. */
            source?: string | null;
            /** @description In milliseconds since 1970. */
            time: components["schemas"]["i64"];
        };
        /** @description What became of the records. All of them, and the rows that they caused, will survive a crash. */
        Receipt: {
            /** @description `rejected`, if every record was. */
            error?: string | null;
            /**
             * Format: u-int64
             * @description The id of the first record. The others follow.
             */
            first_id: number;
            /**
             * Format: u-int32
             * @description They went to the stream `Late`.
             */
            late: number;
            /** @description With `error`, the first reason. */
            message?: string | null;
            /** @description Why the first few were rejected. */
            reasons?: string[];
            /** Format: u-int32 */
            received: number;
            /**
             * Format: u-int32
             * @description They went to the stream `Rejected`.
             */
            rejected: number;
            /** @description The idempotency key was known, so nothing was taken this time. */
            repeated: boolean;
            rows?: components["schemas"]["Line"][] | null;
            /** @description On occurrence time, some of the events may still wait to be put in order. */
            waiting: boolean;
        };
        /** @enum {string} */
        Reply: "rows";
        Revision: {
            name: string;
            /**
             * Format: u-int64
             * @description It counts the times that it has been saved.
             */
            revision: number;
            /** @description By the wall clock, in milliseconds since 1970. */
            saved_at: components["schemas"]["i64"];
            /** @description The token's name. */
            saved_by: string;
        };
        /** @enum {string} */
        Right: "read" | "send" | "admin";
        RowCauses: {
            /**
             * Format: u-int64
             * @description How many events it derives from.
             */
            count: number;
            /** @description The latest 1,000 of those, less any that are no longer retained, by id. */
            events: components["schemas"]["InputEvent"][];
            /** @description The server does not track causes, so these are of the same row in a new run of the present rules. */
            rerun: boolean;
            row: {
                [key: string]: unknown;
            };
            /** @description The row's, in milliseconds since 1970. */
            time: components["schemas"]["i64"];
        };
        Rows: {
            rows: Record<string, unknown>[];
        };
        SampleEvent: {
            event: {
                [key: string]: unknown;
            };
            time?: components["schemas"]["i64"] | null;
            type: string;
        };
        SavedDashboard: components["schemas"]["Revision"] & {
            dashboard: components["schemas"]["Dashboard"];
        };
        SavedDashboards: {
            dashboards: components["schemas"]["SavedDashboard"][];
        };
        SavedModel: components["schemas"]["Revision"] & {
            text: string;
        };
        SavedModels: {
            models: components["schemas"]["SavedModel"][];
        };
        Secret: {
            /** @description It cannot be shown again. */
            token: string;
        };
        Selection: {
            /**
             * @description By field. A row must pass them all.
             * @default {}
             */
            filters?: {
                [key: string]: components["schemas"]["FieldFilter"];
            };
            /**
             * @description By field: list only the values that hold this text, in any letter case.
             * @default {}
             */
            searches?: {
                [key: string]: string;
            };
            /** @default null */
            span?: components["schemas"]["Interval"] | null;
        };
        /** @description What the console needs to know of its user and of the server. */
        Session: {
            /** @description Whether rows have their causes. */
            causes: boolean;
            /** @description What a map with those tiles must say of them. */
            map_credit?: string | null;
            /** @description The address of the maps' tiles, with `{z}`, `{x}` and `{y}`. */
            map_tiles?: string | null;
            /** @description The token's. */
            name: string;
            rights: components["schemas"]["Right"][];
            /** @description Of the rules' calendar. */
            time_zone: string;
            /** @description The wall clock's reading, in milliseconds since 1970. */
            wall: components["schemas"]["i64"];
        };
        Source: {
            /** @description Events are waiting for this one. */
            awaited: boolean;
            name: string;
            open: boolean;
        };
        Stage: {
            /** Format: u-int64 */
            count: number;
            fields: components["schemas"]["Field"][];
            /** @description `output` or `statement`. */
            kind: string;
            /** @description That of a block's output, a statement, or a monitor's channel. */
            name: string;
            rows: components["schemas"]["Line"][];
        };
        /** @description The counts are since the statement was deployed or the server started. */
        Statement: {
            /**
             * Format: double
             * @description Estimated from a sample of its turns.
             */
            busy_seconds: number;
            /**
             * Format: u-int64
             * @description Those that passed its filters. For a monitor, the runs of its listeners.
             */
            events_in: number;
            module: string;
            name: string;
            /**
             * Format: u-int64
             * @description The partial matches that hold an event, or a monitor's listeners, as of the same time.
             */
            open_matches: number;
            /** Format: u-int64 */
            rows_out: number;
            /**
             * Format: u-int64
             * @description In a checkpoint, as of when the state was last measured.
             */
            state_bytes: number;
            stopped: boolean;
            /** @description Where its rows are published. */
            stream?: string | null;
        };
        Statements: {
            /** @description In order of deployment. */
            statements: components["schemas"]["Statement"][];
        };
        Status: {
            /** @description `wall` or `occurrence`. */
            clock: string;
            connections: number;
            connectors: components["schemas"]["Connector"][];
            events: components["schemas"]["Accounts"];
            modules: number;
            sources: components["schemas"]["Source"][];
            stopped_modules: string[];
            storage: components["schemas"]["Storage"];
            subscribers: number;
            time?: components["schemas"]["i64"] | null;
            /** Format: u-int64 */
            uptime_seconds: number;
            version: string;
        };
        Storage: {
            /** Format: u-int64 */
            checkpoint_bytes: number;
            /**
             * Format: u-int64
             * @description Since the server started, as are the others.
             */
            checkpoints: number;
            /**
             * Format: u-int64
             * @description They would be applied again after a crash.
             */
            entries_since_checkpoint: number;
            /** Format: u-int64 */
            free_bytes?: number | null;
            /** Format: u-int64 */
            log_bytes: number;
            /**
             * Format: double
             * @description The longest that saving or measuring the state has held events up.
             */
            longest_stall_seconds: number;
            /** Format: double */
            sync_seconds: number;
            /** Format: u-int64 */
            syncs: number;
            /** @description Why the last write of the log or of a checkpoint failed. */
            trouble?: string | null;
        };
        Stream: {
            /** @description Null where the rows are of many types, or nothing feeds it any more. */
            fields?: components["schemas"]["Field"][] | null;
            /** @description The columns of a view's key. */
            key: string[];
            /** @description Of the statement that feeds it. */
            module?: string | null;
            name: string;
            /**
             * Format: u-int64
             * @description The number that the next row will have.
             */
            next: number;
            /**
             * Format: u-int64
             * @description The number of the oldest row that is kept.
             */
            oldest: number;
            view: boolean;
        };
        Streams: {
            /** @description It differs between data folders, and changes with a restore. Only within one does a number mean the same row. */
            epoch: string;
            streams: components["schemas"]["Stream"][];
        };
        Succession: {
            count: number;
            first?: string | null;
            median?: components["schemas"]["i64"] | null;
            /**
             * Format: u-int32
             * @description How many events of the `first` kind there are, with those that nothing has followed.
             */
            out_of: number;
            slow?: components["schemas"]["i64"] | null;
            then?: string | null;
        };
        Successions: {
            /** @description The 20 most frequent. */
            pairs: components["schemas"]["Succession"][];
        };
        Ticket: {
            /** Format: u-int64 */
            expires_in_seconds: number;
            ticket: string;
        };
        Token: {
            name: string;
            rights: components["schemas"]["Right"][];
        };
        Tokens: {
            tokens: components["schemas"]["Token"][];
        };
        Tried: {
            /** @description How many rows each of the module's streams would have had. */
            counts: {
                [key: string]: number;
            };
            /** Format: u-int64 */
            events: number;
            failures: string[];
            rows: components["schemas"]["Line"][];
            since?: components["schemas"]["i64"] | null;
        };
        Type: {
            fields: components["schemas"]["Field"][];
            name: string;
            /** @description The field that says when an event happened; null if it takes effect at the clock's reading. */
            time?: string | null;
            /** @description Its events are changes of a view. */
            view: boolean;
        };
        Types: {
            /** @description `wall` or `occurrence`. */
            clock: string;
            /** @description Whether it matters to the rules when an event happens. */
            depends_on_time: boolean;
            /**
             * Format: u-int64
             * @description Of one request, once it is decompressed.
             */
            most_body_bytes: number;
            /** @description That of dates which name none. */
            time_zone: string;
            types: components["schemas"]["Type"][];
        };
        /** @description `count` is of the rows that pass every other field's filter, and `total` of all rows. */
        ValueCount: {
            /** Format: u-int32 */
            count: number;
            /** Format: u-int32 */
            total: number;
            value?: string | null;
        };
        Verdict: {
            fired?: components["schemas"]["Fired"] | null;
            module: string;
            /** @description If there is none, what became of the event. */
            reasons: string[];
            rule: string;
        };
        Widget: components["schemas"]["Display"] & {
            /**
             * Format: u-int8
             * @description In rows of the grid.
             */
            height: number;
            title: string;
            /**
             * Format: u-int8
             * @description In columns of the grid.
             */
            width: number;
        };
        WithModel: {
            model: components["schemas"]["Model"];
        };
        /** Format: int64 */
        i64: number;
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    health: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Ready */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/plain": string;
                };
            };
        };
    };
    login: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The token */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Secret"];
                };
            };
            /** @description The code is not known */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    metrics: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description OpenMetrics text */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/openmetrics-text": string;
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    document: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description OpenAPI 3.1 */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
        };
    };
    acknowledgements: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                stream: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The runs of rows */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Acknowledgements"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    acknowledge: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                stream: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Acknowledging"];
            };
        };
        responses: {
            /** @description Stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Acknowledgements"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `send` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    backup: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A tar archive */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/x-tar": unknown;
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    blocks: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The blocks */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Blocks"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    causes: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                stream: string;
                seq: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Its causes */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RowCauses"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    checkpoint: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Written */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    promise: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Promise"];
            };
        };
        responses: {
            /** @description Stored */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `send` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    dashboards: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description By name */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedDashboards"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    dashboard: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The dashboard */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedDashboard"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    save_dashboard: {
        parameters: {
            query?: {
                /** @description The revision that is being replaced, or 0 for none. If another has been saved since, it is refused. */
                revision?: number;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Dashboard"];
            };
        };
        responses: {
            /** @description Stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Revision"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    remove_dashboard: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Removed */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    send_mixed: {
        parameters: {
            query?: {
                /** @description `rows` puts the rows that the events cause in the reply. It needs the right `read` too. */
                reply?: components["schemas"]["Reply"];
                /** @description Take nothing if any record cannot be read. */
                strict?: boolean;
                /** @description The source in the events' headers. On occurrence time, each source is waited for. By default `http`. */
                source?: string;
                /** @description The field that names each record's type, where the path does not. By default `type`. */
                type_field?: string;
                /**
                 * @description On occurrence time, the field that says when each event happened, if not the server's. If it is empty, the events
                 *     take effect at the clock's present reading.
                 */
                time?: string;
                /** @description How dates are spelt, in `strftime` notation. */
                time_format?: string;
                /** @description What a time that is a number counts: `s`, `ms`, `us`, `ns` or `excel`. */
                time_unit?: string;
                /** @description `point` or `comma`. */
                decimal_mark?: string;
                /** @description What parts a table's cells: a character, `tab` or `spaces`. */
                delimiter?: string;
                /** @description The line that holds a table's header, from 1. */
                header_line?: number;
                /** @description The names of the columns of a table that has no header, with commas. */
                columns?: string;
                /** @description Of text with no byte-order mark, if the content type has no `charset`. By default UTF-8. */
                encoding?: string;
            };
            header?: {
                /** @description A body that is sent again with it counts once */
                "Idempotency-Key"?: string | null;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/x-ndjson": string;
                "text/csv": string;
                "text/x-apama-events": string;
            };
        };
        responses: {
            /** @description Stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description Stored, but the rows that were asked for may not be all, since events still wait to be put in order */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `send` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Every record was rejected, and is in the stream `Rejected` */
            422: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    send: {
        parameters: {
            query?: {
                /** @description `rows` puts the rows that the events cause in the reply. It needs the right `read` too. */
                reply?: components["schemas"]["Reply"];
                /** @description Take nothing if any record cannot be read. */
                strict?: boolean;
                /** @description The source in the events' headers. On occurrence time, each source is waited for. By default `http`. */
                source?: string;
                /** @description The field that names each record's type, where the path does not. By default `type`. */
                type_field?: string;
                /**
                 * @description On occurrence time, the field that says when each event happened, if not the server's. If it is empty, the events
                 *     take effect at the clock's present reading.
                 */
                time?: string;
                /** @description How dates are spelt, in `strftime` notation. */
                time_format?: string;
                /** @description What a time that is a number counts: `s`, `ms`, `us`, `ns` or `excel`. */
                time_unit?: string;
                /** @description `point` or `comma`. */
                decimal_mark?: string;
                /** @description What parts a table's cells: a character, `tab` or `spaces`. */
                delimiter?: string;
                /** @description The line that holds a table's header, from 1. */
                header_line?: number;
                /** @description The names of the columns of a table that has no header, with commas. */
                columns?: string;
                /** @description Of text with no byte-order mark, if the content type has no `charset`. By default UTF-8. */
                encoding?: string;
            };
            header?: {
                /** @description A body that is sent again with it counts once */
                "Idempotency-Key"?: string | null;
            };
            path: {
                type: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": Record<string, unknown>;
                "application/x-ndjson": string;
                "text/csv": string;
            };
        };
        responses: {
            /** @description Stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description Stored, but the rows that were asked for may not be all, since events still wait to be put in order */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `send` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Every record was rejected, and is in the stream `Rejected` */
            422: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    explanation: {
        parameters: {
            query?: {
                /** @description Only the statement or monitor of this name, and those that may feed it. */
                rule?: string;
                /** @description The rule's module, where several have one of that name. */
                module?: string;
            };
            header?: never;
            path: {
                id: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Each rule's verdict */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Explanation"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    explore_file: {
        parameters: {
            query?: {
                /** @description What messages call the file. */
                name?: string;
                /** @description The name for its event type. By default `Record`. */
                type?: string;
                /** @description The field that says when each event happened. By default the one that looks most like a time. */
                time?: string;
                /** @description How dates are spelt, in `strftime` notation. */
                time_format?: string;
                /** @description `s`, `ms`, `us`, `ns` or `excel`. */
                time_unit?: string;
                /** @description `point` or `comma`. */
                decimal_mark?: string;
                /** @description A character, `tab` or `spaces`. */
                delimiter?: string;
                header_line?: number;
                encoding?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/octet-stream": string;
            };
        };
        responses: {
            /** @description It is held in memory */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Exploration"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    explore_stream: {
        parameters: {
            query?: {
                /** @description How many of the latest to take. By default 100,000. */
                rows?: number;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description They are held in memory */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Exploration"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    explore_type: {
        parameters: {
            query?: {
                /** @description How many of the latest to take. By default 100,000. */
                rows?: number;
            };
            header?: never;
            path: {
                type: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description They are held in memory */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Exploration"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    close_exploration: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Its memory is freed */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    facets: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Selection"];
            };
        };
        responses: {
            /** @description The counts */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Facets"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    explored_rows: {
        parameters: {
            query?: {
                /** @description How many rows to pass over. */
                skip?: number;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description JSON Lines */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/plain": string;
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    successions: {
        parameters: {
            query: {
                /** @description The field that says whose event each is, such as an account. */
                key: string;
                /** @description The field that says what happened, such as an action. */
                kind: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Selection"];
            };
        };
        responses: {
            /** @description The pairs */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Successions"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    history: {
        parameters: {
            query?: {
                /** @description Only events of this type. */
                type?: string;
                /** @description Only those whose JSON holds this text, in any letter case. */
                containing?: string;
                /** @description Only those with a smaller id. */
                before?: number;
                /** @description By default 100. */
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The events */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["History"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    check: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Draft"];
            };
        };
        responses: {
            /** @description What the compiler found, if anything */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Checked"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    complete: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DraftPlace"];
            };
        };
        responses: {
            /** @description The options */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Completions"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    hover: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DraftPlace"];
            };
        };
        responses: {
            /** @description Its type and its help, if it has any */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Hovered"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    make_login: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A code */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Login"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_model: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Draft"];
            };
        };
        responses: {
            /** @description The model */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["WithModel"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    write_model: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["WithModel"];
            };
        };
        responses: {
            /** @description The rules */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ModelText"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    modules: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The modules */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Modules"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    module: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The module */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Module"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    deploy: {
        parameters: {
            query?: {
                /** @description Say what would happen, and change nothing. */
                dry_run?: boolean;
                /** @description Allow state to be lost. */
                discard?: boolean;
                /** @description Run the rules on the retained log, and give what they then hold to the parts that would start empty. */
                fill?: boolean;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                /** @example create schema Ping(n int) */
                "text/plain": string;
            };
        };
        responses: {
            /** @description Deployed, or what would happen */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Deployed"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    undeploy: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Removed */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    preview: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Previewing"];
            };
        };
        responses: {
            /** @description What each stage gave */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Preview"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    try_out: {
        parameters: {
            query?: {
                /** @description Use only what the server took from then on, in milliseconds since 1970. */
                since?: components["schemas"]["i64"];
                /** @description The most rows to give, the earliest. By default 1000. */
                limit?: number;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                /** @example create schema Ping(n int) */
                "text/plain": string;
            };
        };
        responses: {
            /** @description What they would have published */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Tried"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    network: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The statements */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Network"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    query: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                /** @example select 1 as one */
                "text/plain": string;
            };
        };
        responses: {
            /** @description The result */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Rows"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    saved_models: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description By name */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedModels"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    saved_model: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Its rule text */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedModel"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    save_model: {
        parameters: {
            query?: {
                /** @description The revision that is being replaced, or 0 for none. If another has been saved since, it is refused. */
                revision?: number;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "text/plain": string;
            };
        };
        responses: {
            /** @description Stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Revision"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    remove_model: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Removed */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    session: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The session */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Session"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    close_source: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Closed */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `send` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    statements: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The statements */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Statements"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    rows: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The result */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Rows"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    status: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The status */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Status"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    streams: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The streams */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Streams"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    subscribe: {
        parameters: {
            query?: {
                /**
                 * @description The number of the first row wanted, or 0 for the oldest that is kept. With none, new rows only, and for a view
                 *     its present rows first.
                 */
                from?: number;
                /** @description With `false`, it ends after the last row that there is now. */
                follow?: boolean;
                /** @description By default `lossless`. */
                kind?: components["schemas"]["Kind"];
                /** @description How many rows a lossy or droppable subscriber may be behind. By default 10,000. */
                backlog?: number;
                /** @description The milliseconds between a pulsed subscriber's blocks. By default 1000. */
                period?: number;
                /**
                 * @description The columns, with commas, by which a pulsed stream that is not a view is coalesced. With none, a block has the
                 *     latest row.
                 */
                key?: string;
                /** @description An EPL select list over the stream's columns. */
                select?: string;
                /** @description An EPL condition on them. */
                where?: string;
                /** @description In place of a token, for a browser. */
                ticket?: string;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A WebSocket */
            101: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The rows */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/x-ndjson": components["schemas"]["Line"];
                    "text/event-stream": string;
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    ticket: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description A ticket */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Ticket"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    tokens: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Their names and rights */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Tokens"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    create_token: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Token"];
            };
        };
        responses: {
            /** @description Its secret */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Secret"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revoke_token: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Revoked */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `admin` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    types: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The types */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Types"];
                };
            };
            /** @description The token is missing or not known */
            401: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The token lacks the right `read` */
            403: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description Refused; after a 429, send it again */
            "4XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
            /** @description The disk is full or has failed, or the server is stopping */
            "5XX": {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
}
