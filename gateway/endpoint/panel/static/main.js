import { startActivity } from "./activity/screen.js";
import { startServers } from "./servers/screen.js";
import { stayConnected } from "./shell/live.js";
import { startRouter } from "./shell/router.js";
import { startTest } from "./test/screen.js";
import { startWaiting } from "./waiting/screen.js";

startServers();
startActivity();
startWaiting();
startTest();
startRouter();
stayConnected();
