"""What the orchestrator must be told in order to work with koperta, by language."""

INSTRUCTIONS = {
    "en": """\
The user answers in koperta, not in this chat, whenever you are the orchestrator of the
refactor-legacy harness or one of its stages. All that follows holds only then. RUN stands for the
run's message folder, such as refactor-result1/komunikacja. koperta makes it at the first message.

Run each koperta command bare, on one line, as a call of its own. With `; echo $?`, `&&`, a pipe,
`$`, backticks, Markdown or JSON in it, it needs the user's permission. The shell tool shows the
exit code.

You and the stages write every message with
`koperta send RUN --from <sender> --to <recipient> --action <action> [--corr <msg_id or file>]
[--status <status>] [--text "<one line of plain words>" | --text-file <file>]
[--payload-file <file>]`.
Any longer text and every payload go in a file. Write it with your tool for writing files, under a
new name, into the folder outbox beside RUN, such as refactor-result1/outbox/plan-2.json. Never put
it into RUN. The command numbers, stamps and checks the message, and prints its file, so never list
the folder for a number. If it exits with 2, nothing was written: read the error, and send again.
In a payload, put documents under pliki, changed files under zmienione_pliki, questions under
questions (each with question, and options if any), and the count under iteracje (biezaca,
zaplanowane). Set rodzaj to plan or wynik in an approval. Route a test request to stage 1 as
task.execute, never under its own action. It needs the user only if you send it with --ack.

After a message that needs the user (user.approval, user.input, error.critical, status needs_user
or --ack), run `koperta wait <that message's file> --timeout 100`. By its exit code:
  0  approved, answered or acknowledged: go on.
  1  rejected: have the stage revise its work and ask again.
  2  the message or the call is faulty: read the error, mend it, and wait again.
  3  stopped: send stage.abort, with the printed reply's msg_id in --corr, to the stage in its
     payload.stage, or else to the one that asked. Then end your turn.
  4  no reply yet: run the same command again, for as long as it takes.
  5  closed by someone other than the user: run `koperta status RUN --json` and go by that.
Only exit code 0 is a yes. After 0 or 1, give the stage payload.user_answer of the printed reply
unchanged, and record that as stage.resume with the request's msg_id in --corr. An acknowledged
stage.done or step.done needs no stage.resume; an acknowledged test request is routed as usual.
Never write a message from `user`, and never run `koperta reply` or `koperta auto`.

The user may also write unasked. Before each dispatch, run `koperta status RUN --json` and look at
`undelivered`. An entry with the decision `message` is an instruction from the user: if its `stage`
is empty it is for you, else add its user_answer unchanged to your next dispatch to that stage.
Then confirm it, once, with
`koperta send RUN --from orkiestrator --action user.received --corr <its msg_id>`.
Treat an entry with the decision `aborted` as exit code 3.

When you resume a run, first run `koperta status RUN --json`: wait for its `prompts`, pass on its
`undelivered` replies, and handle its `open_requests`. A stage.aborted among those is closed by a
stage.abort to that stage with its msg_id in --corr; a mere report of progress needs nothing.
""",
    "pl": """\
Użytkownik odpowiada w programie koperta, nie w tym czacie, gdy jesteś orkiestratorem harnessu
refactor-legacy albo jednym z jego etapów. Poniższe zasady obowiązują tylko wtedy. RUN oznacza
katalog komunikatów przebiegu, np. refactor-result1/komunikacja. koperta tworzy go przy pierwszym
komunikacie.

Każde polecenie koperta uruchamiaj samo, w jednej linii, w osobnym wywołaniu. Z `; echo $?`, `&&`,
potokiem, `$`, grawisami, Markdownem albo JSON-em wymaga ono zgody użytkownika. Nie trzeba
wypisywać kodu wyjścia: pokazuje go narzędzie powłoki.

Ty i etapy zapisujecie każdy komunikat poleceniem
`koperta send RUN --from <nadawca> --to <odbiorca> --action <akcja> [--corr <msg_id albo plik>]
[--status <status>] [--text "<jedna linia zwykłych słów>" | --text-file <plik>]
[--payload-file <plik>]`.
Każdy dłuższy tekst i każdy payload podawaj w pliku. Zapisz go narzędziem do zapisu plików, pod nową
nazwą, w katalogu outbox obok RUN, np. refactor-result1/outbox/plan-2.json. Nigdy nie zapisuj go
w RUN. Polecenie numeruje, datuje i sprawdza komunikat oraz wypisuje jego plik, więc nie przeglądaj
katalogu w poszukiwaniu numeru. Kod 2 oznacza, że nic nie zapisano: przeczytaj błąd i wyślij
ponownie. W payload podawaj dokumenty w pliki, zmienione pliki w zmienione_pliki, pytania
w questions (każde z question i ewentualnie options), a licznik w iteracje (biezaca, zaplanowane).
W prośbie o zgodę ustaw rodzaj na plan albo wynik. Żądanie testowe kieruj do etapu 1 jako
task.execute, nigdy pod jego własną akcją. Wymaga ono użytkownika tylko wtedy, gdy ma --ack.

Po komunikacie, który wymaga użytkownika (user.approval, user.input, error.critical, status
needs_user albo --ack), uruchom `koperta wait <plik tego komunikatu> --timeout 100`. Kod wyjścia:
  0  zgoda, odpowiedź albo potwierdzenie: kontynuuj.
  1  odrzucenie: etap poprawia swoją pracę i pyta ponownie.
  2  błędny komunikat albo wywołanie: przeczytaj błąd, popraw go i czekaj ponownie.
  3  zatrzymanie: wyślij stage.abort, z msg_id wypisanej odpowiedzi w --corr, do etapu z jej
     payload.stage, a gdy go brak, do etapu, który pytał. Potem zakończ swoją turę.
  4  jeszcze nie ma odpowiedzi: uruchom to samo polecenie ponownie, aż do skutku.
  5  pytanie zamknął ktoś inny niż użytkownik: idź za wynikiem `koperta status RUN --json`.
Tylko kod 0 oznacza zgodę. Po kodzie 0 lub 1 przekaż etapowi bez zmian payload.user_answer
wypisanej odpowiedzi i zapisz to jako stage.resume z msg_id żądania w --corr. Potwierdzone
stage.done albo step.done nie wymaga stage.resume; potwierdzone żądanie testowe skieruj dalej jak
zwykle. Nigdy nie pisz komunikatu od `user` i nie uruchamiaj `koperta reply` ani `koperta auto`.

Użytkownik może też napisać bez pytania. Przed każdym poleceniem dla etapu uruchom
`koperta status RUN --json` i sprawdź `undelivered`. Wpis z decyzją `message` to wskazówka
użytkownika: gdy `stage` jest puste, jest dla ciebie, a w innym razie dołącz jej user_answer bez
zmian do następnego polecenia dla tego etapu. Potem potwierdź ją, jeden raz:
`koperta send RUN --from orkiestrator --action user.received --corr <jej msg_id>`.
Wpis z decyzją `aborted` potraktuj jak kod wyjścia 3.

Wznawiając przebieg, najpierw uruchom `koperta status RUN --json`: czekaj na `prompts`, przekaż
odpowiedzi z `undelivered` i obsłuż `open_requests`. Wiszące tam stage.aborted zamyka stage.abort
do tego etapu z jego msg_id w --corr; zwykły raport postępu niczego nie wymaga.
""",
}
