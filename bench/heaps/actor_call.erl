%% Calls of a gen_server, there and back.
-module(actor_call).
-behaviour(gen_server).
-export([main/0, init/1, handle_call/3, handle_cast/2]).

-define(CALLS, 200_000).

main() ->
    Started = erlang:monotonic_time(microsecond),
    {ok, Server} = gen_server:start_link(?MODULE, 0, []),
    Checksum = call_all(Server, 0, 0),
    gen_server:stop(Server),
    Elapsed = erlang:monotonic_time(microsecond) - Started,
    io:format("~b~n", [Checksum]),
    io:format(standard_error, "seconds ~.6f~n", [Elapsed / 1.0e6]),
    halt().

call_all(_, ?CALLS, Checksum) -> Checksum;
call_all(Server, I, _) -> call_all(Server, I + 1, gen_server:call(Server, {add, I})).

init(Total) -> {ok, Total}.

handle_call({add, Amount}, _, Total) ->
    Next = (Total * 31 + Amount) rem 1_000_000_007,
    {reply, Next, Next}.

handle_cast(_, Total) -> {noreply, Total}.
